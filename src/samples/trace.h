#pragma once

// What `--kernels` and library regions add to a recording.

#include "samples/samples.h"

namespace gpuscope {

/// The name of an operation or a range. Ids count up from 1, and 0 means none. A range has one
/// id for each chain of enclosing ranges that it appears in.
struct Name {
  static constexpr const char* kTable = "names";
  int64_t id = 0;
  int64_t parent = 0;  ///< The enclosing range.
  std::string text;    ///< Kernel names are as the compiler mangled them.

  static void columns(auto& s, auto&& f) { f("id", s.id), f("parent", s.parent), f("text", s.text); }
};

/// One instance of an NVTX range or a library region, in host time.
struct Range {
  static constexpr const char* kTable = "ranges";
  Nanos start = 0;
  Nanos end = 0;
  int pid = 0;
  int thread = 0;
  int64_t name = 0;

  static void columns(auto& s, auto&& f) {
    f("start_ns", s.start), f("end_ns", s.end), f("pid", s.pid), f("thread", s.thread), f("name", s.name);
  }
};

enum class OperationKind : uint8_t { kernel, copy, memset };
constexpr auto names(OperationKind) { return name_list("kernel", "copy", "memset"); }

/// One kernel, copy or memset, in GPU time. There can be millions, so recordings pack them.
struct Operation {
  Nanos start = 0;
  Nanos end = 0;
  int64_t size = 0;  ///< Blocks in a kernel's grid; bytes of a copy or memset.
  int32_t pid = 0;
  int32_t stream = 0;
  uint32_t name = 0;
  uint32_t range = 0;  ///< The Name of the innermost range that launched it.
  int16_t device = 0;
  OperationKind kind = OperationKind::kernel;
};

}  // namespace gpuscope
