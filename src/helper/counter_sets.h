#pragma once

// Which counters to sample on a chip. Names, and what fits one pass of the hardware, differ by chip, so
// sets are put together with CUPTI's host API, which needs no GPU.

#include <memory>
#include <span>

#include "helper/cupti_api.h"
#include "samples/catalogue.h"
#include "util/clock.h"

namespace gpuscope {

struct Chip {
  std::string name;
  std::vector<uint8_t> availability;  ///< Which counters this card lets us have; empty without a card.
};

/// A metric, and what its value adds to a share. With no share, it counts the SMs' elapsed cycles.
struct Term {
  std::string metric;
  std::optional<Share> share;
  double weight = 0;
};

/// Counters that the hardware can sample together.
class CounterSet {
 public:
  /// Null if the chip lacks one of them, or needs several passes.
  static std::unique_ptr<CounterSet> schedule(const Chip& chip, std::vector<Term> terms);

  const std::vector<Term>& terms() const { return terms_; }
  /// CUPTI keeps these two pointers for as long as it samples.
  std::span<const char*> metrics() { return metrics_; }
  std::span<const uint8_t> config() const { return config_; }

  /// One sample of a counter data image.
  Activity evaluate(std::span<const uint8_t> image, size_t index, Nanos duration);

  struct HostCloser {
    void operator()(CUpti_Profiler_Host_Object* host) const;
  };
  using Host = std::unique_ptr<CUpti_Profiler_Host_Object, HostCloser>;

 private:
  Host host_;
  std::vector<Term> terms_;
  std::vector<const char*> metrics_;
  std::vector<uint8_t> config_;
};

/// A way to get a tensor and a CUDA-core figure: one set, or two that take turns.
struct Plan {
  std::vector<std::unique_ptr<CounterSet>> turns;
  bool tensor_counts_fp16 = false;
};

/// The plans that fit a chip, best first. A card may still refuse one that its chip should take.
class Planner {
 public:
  /// Throws CuptiError if CUPTI has no PM sampling for the chip.
  /// `lean` leaves out the integer and FP64 pipes: on an H100, a fourth SM counter makes decoding seven times
  /// dearer.
  Planner(Chip chip, bool lean);
  std::optional<Plan> next();

 private:
  Chip chip_;
  bool lean_;
  std::vector<std::string> known_;
  size_t tried_ = 0;
};

}  // namespace gpuscope
