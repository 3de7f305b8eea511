#pragma once

#include <iterator>
#include <tuple>
#include <vector>

#include "samples/evidence.h"
#include "samples/samples.h"
#include "samples/trace.h"

namespace gpuscope {

template <class... Samples>
class BatchOf {
 public:
  /// Sources have now given every reading up to this time. It never goes back.
  Nanos mark = -kNever;

  template <class T>
  std::vector<T>& all() {
    return std::get<std::vector<T>>(lists_);
  }
  template <class T>
  const std::vector<T>& all() const {
    return std::get<std::vector<T>>(lists_);
  }
  template <class T>
  void add(T sample) {
    all<T>().push_back(std::move(sample));
  }

  /// Moves the samples of `other` here.
  void take(BatchOf& other) {
    (all<Samples>().insert(all<Samples>().end(), std::make_move_iterator(other.all<Samples>().begin()),
                           std::make_move_iterator(other.all<Samples>().end())),
     ...);
    other.clear();
  }
  void clear() { (all<Samples>().clear(), ...); }

  /// Calls `visit` with each vector of samples.
  void for_each_list(auto&& visit) { (visit(all<Samples>()), ...); }
  void for_each_list(auto&& visit) const { (visit(all<Samples>()), ...); }

 private:
  std::tuple<std::vector<Samples>...> lists_;
};

/// The samples that arrived together. A recording gives back the same batches that analysis saw live,
/// so a report equals the run's own summary. Each device's readings of one kind are in time order.
using Batch =
    BatchOf<Session, Event, Device, Note, Loss, StoredLevel, Evidence, ProcessIdentity, PowerReading,
            EnergyReading, ActivityReading, StateReading, ProcessReading, Gauge, Name, Range, Operation>;

}  // namespace gpuscope
