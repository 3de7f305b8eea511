#include "analysis/intervals.h"

namespace gpuscope {

void Intervals::add(int device, const Tally& slice) {
  if (origin_ == kNever) origin_ = slice.start;
  open_[{(slice.start - origin_) / length_, device}] += slice;
}

void Intervals::drain(const Sink& sink, bool all) {
  const int64_t newest = open_.empty() ? 0 : open_.rbegin()->first.first;
  for (auto it = open_.begin(); it != open_.end(); it = open_.erase(it)) {
    const auto& [index, device] = it->first;
    if (!all && index == newest && it->second.end < origin_ + (index + 1) * length_) break;
    sink(device, it->second);
  }
}

}  // namespace gpuscope
