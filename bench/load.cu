// Workloads with known answers: bench-load [--truth FILE] STEP...
//
//   idle:SECONDS                 hold the context, with no work
//   loop:KERNELS:SECONDS         launch them back to back, always in the same order
//   mix:KERNELS:SECONDS          the same, picking each at random; seed:N sets the seed
//   paced:KERNELS:SECONDS:DUTY   a pause after each round, so that work takes that share of the time
//   repeat:KERNELS:COUNT         that many rounds, as one burst
//   streams:KERNELS:SECONDS      each on a stream of its own
//   graph:KERNELS:COUNT          capture a round as a CUDA graph, and launch that
//   say:TEXT, await:FILE         print a line; wait until a file exists
//
// KERNELS is a list such as fp32@0.5,gemm@2, with nominal milliseconds (1.5 if left out); load_kernels.cuh
// has the names. Each step is an NVTX range named "INDEX STEP", and a line of the truth file: range,
// start_ns and end_ns on CLOCK_BOOTTIME, and launches, between tabs.

#include <nvtx3/nvToolsExt.h>
#include <unistd.h>

#include <fstream>
#include <iostream>
#include <random>
#include <sstream>
#include <vector>

#include "load_kernels.cuh"

namespace {

using Words = std::vector<std::string>;

Words split(const std::string& text, char separator) {
  Words words;
  std::istringstream stream(text);
  for (std::string word; std::getline(stream, word, separator);) words.push_back(word);
  return words;
}

int64_t now_ns() {
  timespec time{};
  clock_gettime(CLOCK_BOOTTIME, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

class Runner {
 public:
  explicit Runner(bool gemm) {
    if (gemm) kernels_.prepare_gemm();
    for (cudaEvent_t& event : events_) cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
  }

  /// Returns the number of launches.
  int64_t run(const Words& step) {
    const std::string& verb = step.at(0);
    launches_ = 0;
    if (verb == "idle") usleep(std::stod(step.at(1)) * 1e6);
    if (verb == "seed") random_.seed(std::stoi(step.at(1)));
    if (verb == "say") std::cout << step.at(1) << std::endl;
    while (verb == "await" && access(step.at(1).c_str(), F_OK) != 0) usleep(2000);
    if (verb == "idle" || verb == "seed" || verb == "say" || verb == "await") return 0;

    list_.clear();
    for (const std::string& entry : split(step.at(1), ',')) {
      const Words parts = split(entry, '@');
      list_.push_back({parts.at(0), parts.size() > 1 ? std::stod(parts[1]) : 1.5});
    }
    const double amount = std::stod(step.at(2));
    if (verb == "repeat") {
      for (int64_t i = 0; i < amount; ++i) round(nullptr);
    } else if (verb == "graph") {
      graph(amount);
    } else {
      for (const int64_t end = now_ns() + amount * 1e9; now_ns() < end;) advance(step);
    }
    if (cudaDeviceSynchronize() != cudaSuccess)
      throw std::runtime_error(cudaGetErrorString(cudaGetLastError()));
    return launches_;
  }

 private:
  void launch(size_t index, cudaStream_t stream) {
    kernels_.launch(list_[index].first, list_[index].second, stream);
    ++launches_;
  }

  void round(cudaStream_t stream) {
    for (size_t i = 0; i < list_.size(); ++i) launch(i, stream);
  }

  cudaStream_t stream(size_t index) {
    while (streams_.size() <= index)
      cudaStreamCreateWithFlags(&streams_.emplace_back(), cudaStreamNonBlocking);
    return streams_[index];
  }

  void advance(const Words& step) {
    if (step[0] == "paced") {
      const int64_t start = now_ns();
      round(nullptr);
      cudaDeviceSynchronize();
      for (const int64_t end = start + (now_ns() - start) / std::stod(step.at(3)); now_ns() < end;) {
      }
      return;
    }
    if (step[0] == "loop") {
      round(nullptr);
    } else if (step[0] == "mix") {
      launch(random_() % list_.size(), nullptr);
    } else if (step[0] == "streams") {
      for (size_t i = 0; i < list_.size(); ++i) launch(i, stream(i));
    } else {
      throw std::runtime_error("no such step: " + step[0]);
    }
    // The host stays a few rounds ahead, so the GPU never waits and the step ends on time.
    cudaEvent_t event = events_[rounds_++ % std::size(events_)];
    cudaEventSynchronize(event);
    cudaEventRecord(event, step[0] == "streams" ? stream(0) : nullptr);
  }

  void graph(int64_t count) {
    cudaGraph_t captured = nullptr;
    cudaGraphExec_t ready = nullptr;
    cudaStreamBeginCapture(stream(0), cudaStreamCaptureModeGlobal);
    round(stream(0));
    cudaStreamEndCapture(stream(0), &captured);
    cudaGraphInstantiate(&ready, captured);
    for (int64_t i = 0; i < count; ++i) cudaGraphLaunch(ready, stream(0));
    launches_ *= count;
  }

  Kernels kernels_;
  std::vector<std::pair<std::string, double>> list_;
  std::vector<cudaStream_t> streams_;
  cudaEvent_t events_[6];
  std::mt19937 random_;
  int64_t launches_ = 0, rounds_ = 0;
};

}  // namespace

int main(int argc, char** argv) try {
  Words steps(argv + 1, argv + argc);
  std::ofstream truth;
  if (steps.size() >= 2 && steps[0] == "--truth") {
    truth.open(steps[1]);
    truth << "range\tstart_ns\tend_ns\tlaunches\n";
    steps.erase(steps.begin(), steps.begin() + 2);
  }
  Runner runner(std::any_of(steps.begin(), steps.end(),
                            [](const std::string& step) { return step.find("gemm") != step.npos; }));
  for (size_t i = 0; i < steps.size(); ++i) {
    const std::string range = std::to_string(i) + ' ' + steps[i];
    nvtxRangePushA(range.c_str());
    const int64_t start = now_ns();
    const int64_t launches = runner.run(split(steps[i], ':'));
    const int64_t end = now_ns();
    nvtxRangePop();
    truth << range << '\t' << start << '\t' << end << '\t' << launches << std::endl;
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << "bench-load: " << error.what() << '\n';
  return 1;
}
