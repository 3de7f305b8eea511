#pragma once

#include <map>
#include <unordered_map>

#include "samples/batch.h"

namespace gpuscope {

/// Turns what witnesses send, each in its own numbering, into the run's samples. It trusts nothing in a
/// datagram, since the measured program can corrupt the witness's memory.
class Testimony {
 public:
  /// Stamps outside `earliest` to the time of arrival are taken for damage.
  Testimony(std::vector<Device> devices, Nanos earliest)
      : devices_(std::move(devices)), earliest_(earliest) {}

  void add(int pid, std::string_view datagram, Nanos time, Batch& out);
  /// The processes that have spoken and are not known to have ended.
  std::vector<int> speakers() const;
  void ended(int pid, Nanos time, Batch& out);

 private:
  struct Gpu {
    int id = kNoDevice;
    int64_t sm_count = 0;
  };
  struct Speaker {
    int64_t sender = 0;
    bool uses_cuda = false;
    bool tracing = false;
    std::map<int, Gpu> gpus;
    std::unordered_map<int64_t, uint32_t> names;
  };

  void translate(int pid, Speaker& speaker, Batch& in, Nanos time, Batch& out);
  Gpu gpu_of(const Speaker& speaker, int ordinal) const;
  uint32_t name_of(const Speaker& speaker, int64_t local, Batch& out);
  uint32_t intern(uint32_t parent, std::string text, Batch& out);

  std::vector<Device> devices_;
  Nanos earliest_;
  std::map<int, Speaker> speakers_;
  std::map<std::pair<uint32_t, std::string>, uint32_t> names_;
};

}  // namespace gpuscope
