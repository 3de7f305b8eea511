#pragma once

// A job of many ranks, each with a recording of its own.

#include "analysis/summary.h"

namespace gpuscope {

struct Rank {
  std::string file;
  double start_s = 0;  ///< Since the first rank started.
  Summary summary;     ///< In which the job's other ranks count as others.
  Maybe work_s;        ///< See Job::work_measure.
};

/// A GPU or power domain, over the time that any rank used it, with all ranks as the measured processes.
struct Board {
  std::string host;
  DeviceSummary figures;
  std::vector<size_t> ranks;
};

struct Straggler {
  size_t rank = 0;
  std::string reason;
};

struct Job {
  std::vector<Rank> ranks;
  std::vector<Board> boards;
  Summary summary;                     ///< Its devices and power domains are the boards, in their order.
  std::optional<DeviceSummary> total;  ///< All GPUs as one.
  /// A rank's work is its seconds of this. A GPU that spins in a collective is busy, but its SMs are not.
  Share work_measure = Share::sm;
  std::optional<Straggler> straggler;
};

/// Adds up the boards, and finds the rank that the others waited for.
Job conclude_job(std::vector<Rank> ranks, std::vector<Board> boards);

}  // namespace gpuscope
