#pragma once

#include "helper/pm_session.h"
#include "samples/batch.h"

namespace gpuscope {

/// Keeps one GPU sampled: puts stamps on our clock, lets sets take turns, and restarts after failures.
class Sampler {
 public:
  /// `device` is gpuscope's number for the GPU, and `ordinal` is CUDA's. Throws Error.
  Sampler(int device, size_t ordinal, Nanos period, bool lean, Batch& batch);

  /// Adds the new samples. Throws Error once restarts and other sets have not helped.
  void collect(Batch& batch);

  int device() const { return device_; }
  bool flowing() const { return flowing_; }
  /// The time up to which samples have been given.
  Nanos mark() const { return last_end_; }

 private:
  bool adopt_next_plan(Batch& batch);
  void start_session();
  void add(const PmSample& sample, Batch& batch);

  int device_;
  size_t ordinal_;
  Nanos period_;
  Chip chip_;
  Planner planner_;
  Plan plan_;
  size_t turn_ = 0;
  std::optional<PmSession> session_;
  Nanos session_start_ = 0;
  bool first_of_session_ = true;
  bool flowing_ = false;
  bool gap_intended_ = true;
  Nanos wall_offset_ = wall_offset();
  Nanos last_end_ = now();
  int failures_ = 0;
};

}  // namespace gpuscope
