#pragma once

#include <list>
#include <mutex>

#include "analysis/regions.h"
#include "api/cuda_driver.h"

namespace gpuscope {

/// One region, or all the regions of one name.
struct Account {
  std::string name;
  Timing timing = Timing::wait;
  RegionTimes times;  // Under the book's lock.
  RegionSums sums;    // Under the sampler's, as is `complete`.
  bool complete = false;
  uint32_t linked_name = 0;  // See run_link.h.
};

struct Region : Account {
  std::shared_ptr<Account> totals;
  void* stream = nullptr;
  int thread = 0;
  Nanos start = 0;
  bool ended = false;
  Nanos last_reached = 0;  // The sampling thread writes these two before the region is complete.
  std::string marker_failure;
  std::optional<std::list<std::shared_ptr<Region>>::iterator> place;  // While it awaits its figures.
};

/// Stretches that are ready to be measured.
struct Due {
  std::shared_ptr<Account> account;
  std::vector<Stretch> stretches;
  bool last = false;
};

/// When regions began and ended. Its lock is never held over analysis or a driver call, so the measured
/// program is never kept waiting.
class RegionBook {
 public:
  std::shared_ptr<Region> begin(std::string_view name, Timing timing, void* stream);
  void end(const std::shared_ptr<Region>& region);
  bool has_ended(const Region& region);
  /// Nobody will ask for this region's own figures.
  void abandon(Region& region);

  /// For the sampling thread: stamps the ends that streams have reached. Returns when the oldest of those
  /// that remain was queued, or the present.
  Nanos read_markers();
  std::vector<Due> take_due(Nanos limit);

  /// For each name, in order.
  std::vector<std::shared_ptr<Account>> totals();

 private:
  struct Queued {
    std::shared_ptr<Region> region;
    bool is_end = false;
    std::unique_ptr<cuda::Marker> marker;  // Null if it could not be placed.
    Nanos time = 0;                        // When it was queued, until the stream has got there.
  };

  std::shared_ptr<Account> totals_for(std::string_view name, Timing timing);

  std::mutex mutex_;
  EnumMap<Timing, std::map<std::string, std::shared_ptr<Account>, std::less<>>> totals_;
  std::list<std::shared_ptr<Region>> awaited_;
  std::vector<Queued> queued_;
  std::vector<Queued> unreached_;  // Only the sampling thread touches it.
};

}  // namespace gpuscope
