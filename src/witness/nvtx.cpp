// NVTX's side of the witness: NVTX_INJECTION64_PATH makes each copy of NVTX in the program call this.

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>
#include <utf8cpp/utf8.h>

#include <atomic>
#include <cwchar>
#include <set>

#include "witness/outbox.h"
#include "witness/presence.h"
#include "witness/ranges.h"

namespace gpuscope::witness {
namespace {

// Domain handles are addresses, and so never have this bit.
constexpr uint64_t kStarted = uint64_t{1} << 63;

std::string_view text_of(const char* text) { return text != nullptr ? text : ""; }

std::string text_of(const wchar_t* text) {
  std::string bytes;
  if (text != nullptr) utf8::unchecked::utf32to8(text, text + wcslen(text), std::back_inserter(bytes));
  return bytes;
}

void begin(uint64_t key, const auto* text) {
  guarded([&] {
    expect_ranges();
    if constexpr (std::is_same_v<decltype(text), const nvtxEventAttributes_t*>) {
      const int type = text != nullptr ? text->messageType : NVTX_MESSAGE_UNKNOWN;
      if (type == NVTX_MESSAGE_TYPE_UNICODE) return begin_range(key, text_of(text->message.unicode));
      // A registered string's handle is its text; see keep().
      const bool named = type == NVTX_MESSAGE_TYPE_ASCII || type == NVTX_MESSAGE_TYPE_REGISTERED;
      begin_range(key, named ? text_of(text->message.ascii) : "(unnamed)");
    } else {
      begin_range(key, text_of(text));
    }
  });
}

// Pushes and pops return what they do with no tool attached.
template <class Text>
int domain_push(nvtxDomainHandle_t domain, const Text* text) {
  begin(reinterpret_cast<uint64_t>(domain), text);
  return NVTX_NO_PUSH_POP_TRACKING;
}

int domain_pop(nvtxDomainHandle_t domain) {
  guarded([&] { end_range(reinterpret_cast<uint64_t>(domain), false); });
  return NVTX_NO_PUSH_POP_TRACKING;
}

std::atomic<uint64_t> g_next_id = kStarted;

template <class Text>
nvtxRangeId_t start(const Text* text) {
  const uint64_t id = g_next_id++;
  begin(id, text);
  return id;
}

void end(nvtxRangeId_t id) {
  if ((id & kStarted) != 0) guarded([&] { end_range(id, true); });
}

/// A lasting copy of the text, whose address serves as a domain's or a string's handle.
template <class Text>
const char* keep(const Text* text) {
  static auto& kept = *new std::set<std::string>;
  const char* handle = nullptr;
  guarded([&] {
    const std::lock_guard lock(Journal::get().mutex);
    handle = kept.emplace(text_of(text)).first->c_str();
  });
  return handle;
}

template <class Text>
int push(const Text* text) {
  return domain_push(nullptr, text);
}
int pop() { return domain_pop(nullptr); }
nvtxRangeId_t domain_start(nvtxDomainHandle_t /*domain*/, const nvtxEventAttributes_t* event) {
  return start(event);
}
void domain_end(nvtxDomainHandle_t /*domain*/, nvtxRangeId_t id) { end(id); }
template <class Text>
const char* register_string(nvtxDomainHandle_t /*domain*/, const Text* text) {
  return keep(text);
}

class Table {
 public:
  Table(const NvtxExportTableCallbacks& callbacks, NvtxCallbackModule module) {
    if (callbacks.GetModuleFunctionTable(module, &slots_, &size_) == 0) size_ = 0;
  }
  void set(unsigned id, auto* function) const {
    if (id < size_ && slots_[id] != nullptr) *slots_[id] = reinterpret_cast<NvtxFunctionPointer>(function);
  }

 private:
  NvtxFunctionTable slots_ = nullptr;
  unsigned size_ = 0;
};

}  // namespace

extern "C" [[gnu::visibility("default")]] int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table) {
  const auto* callbacks = static_cast<const NvtxExportTableCallbacks*>(get_table(NVTX_ETID_CALLBACKS));
  if (callbacks == nullptr || depth() != Depth::kernels) return 0;
  const Table core(*callbacks, NVTX_CB_MODULE_CORE), domains(*callbacks, NVTX_CB_MODULE_CORE2);
  core.set(NVTX_CBID_CORE_RangePushA, &push<char>);
  core.set(NVTX_CBID_CORE_RangePushW, &push<wchar_t>);
  core.set(NVTX_CBID_CORE_RangePushEx, &push<nvtxEventAttributes_t>);
  core.set(NVTX_CBID_CORE_RangePop, &pop);
  core.set(NVTX_CBID_CORE_RangeStartA, &start<char>);
  core.set(NVTX_CBID_CORE_RangeStartW, &start<wchar_t>);
  core.set(NVTX_CBID_CORE_RangeStartEx, &start<nvtxEventAttributes_t>);
  core.set(NVTX_CBID_CORE_RangeEnd, &end);
  domains.set(NVTX_CBID_CORE2_DomainRangePushEx, &domain_push<nvtxEventAttributes_t>);
  domains.set(NVTX_CBID_CORE2_DomainRangePop, &domain_pop);
  domains.set(NVTX_CBID_CORE2_DomainRangeStartEx, &domain_start);
  domains.set(NVTX_CBID_CORE2_DomainRangeEnd, &domain_end);
  domains.set(NVTX_CBID_CORE2_DomainRegisterStringA, &register_string<char>);
  domains.set(NVTX_CBID_CORE2_DomainRegisterStringW, &register_string<wchar_t>);
  domains.set(NVTX_CBID_CORE2_DomainCreateA, &keep<char>);
  domains.set(NVTX_CBID_CORE2_DomainCreateW, &keep<wchar_t>);
  return 1;
}

}  // namespace gpuscope::witness
