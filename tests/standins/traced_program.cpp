// A program for the stand-in driver that links CUPTI and NVTX as real ones do. Its arguments are steps.

#include <cupti.h>
#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <string>
#include <thread>

namespace {

int g_profiled = 0;
nvtxRangeId_t g_started = 0;

void CUPTIAPI count_records(CUcontext /*context*/, uint32_t /*stream*/, uint8_t* buffer, size_t /*size*/,
                            size_t filled) {
  for (CUpti_Activity* record = nullptr;
       cuptiActivityGetNextRecord(buffer, filled, &record) == CUPTI_SUCCESS;)
    ++g_profiled;
}

void start_profiler(decltype(&cuptiSubscribe) subscribe) {
  CUpti_SubscriberHandle subscriber = nullptr;
  printf("subscribe %d\n",
         subscribe(
             &subscriber, [](void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {}, nullptr));
  const auto provide = [](uint8_t** buffer, size_t* size, size_t* /*most*/) {
    alignas(8) static uint8_t memory[1 << 16];
    *buffer = memory, *size = sizeof memory;
  };
  cuptiActivityRegisterCallbacks(provide, count_records);
  cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
}

void push_in_domain(const std::string& name) {
  nvtxDomainHandle_t domain = nvtxDomainCreateA("TensorRT");
  nvtxEventAttributes_t event{NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE};
  event.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
  event.message.registered = nvtxDomainRegisterStringA(domain, name.c_str());
  nvtxDomainRangePushEx(domain, &event);
}

void take_step(const std::string& verb, const std::string& value) {
  if (CUcontext context = nullptr; verb == "open") cuInit(0), cuDevicePrimaryCtxRetain(&context, 0);
  for (int i = 0; verb == "launch" && i < std::stoi(value); ++i)
    cuLaunchKernel(nullptr, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr);
  if (verb == "sync") cuCtxSynchronize();
  if (verb == "push") nvtxRangePushA(value.c_str());
  if (verb == "pop") nvtxRangePop();
  if (verb == "domain_push") push_in_domain(value);
  if (verb == "domain_pop") nvtxDomainRangePop(nvtxDomainCreateA("TensorRT"));
  if (verb == "start") g_started = nvtxRangeStartA(value.c_str());
  if (verb == "end_elsewhere") std::thread([] { nvtxRangeEnd(g_started); }).join();
  if (verb == "profile") start_profiler(cuptiSubscribe);
  if (verb == "profile_by_dlsym")
    start_profiler(reinterpret_cast<decltype(&cuptiSubscribe)>(dlsym(RTLD_DEFAULT, "cuptiSubscribe")));
  if (verb == "profiled") cuptiActivityFlushAll(1), printf("profiled %d\n", g_profiled);
  if (verb == "sleep") usleep(std::stod(value) * 1e6);
  if (verb == "fork") fork() == 0 ? exit(0) : void(wait(nullptr));
  if (verb == "close_descriptors") closefrom(3);
  if (verb == "_exit") _exit(0);
}

}  // namespace

int main(int argc, char** argv) {
  for (int i = 1; i < argc; ++i) {
    const std::string step = argv[i];
    const size_t colon = step.find(':');
    take_step(step.substr(0, colon), step.substr(colon + 1));
  }
}
