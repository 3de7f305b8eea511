#include "analysis/trace/cells.h"

#include <bit>

namespace gpuscope {
namespace {

constexpr size_t kMostWithSizes = 50'000;
constexpr size_t kMostWithRanges = 100'000;

/// Two classes for each doubling.
uint8_t size_class(uint64_t size) {
  const int bits = std::bit_width(size);
  return bits < 2 ? bits : 2 * bits + (size >> (bits - 2) & 1);
}

}  // namespace

size_t Cells::Hash::operator()(const CellKey& key) const noexcept {
  return (key.kernel() * 1'000'003 + key.range) * 257 + key.size_class;
}

CellId Cells::of(const Operation& operation, bool reported) {
  CellKey key{operation.pid,  operation.name, reported ? operation.range : 0, size_class(operation.size),
              operation.kind, reported};
  if (const auto known = ids_.find(key); known != ids_.end()) return known->second;
  if (size() >= kMostWithSizes) key.size_class = 0;
  if (size() >= kMostWithRanges && key.range != 0 && !ids_.contains(key)) key.range = 0, ++unranged_;
  const auto [entry, added] = ids_.try_emplace(key, size());
  if (added) cells_.push_back({key});
  return entry->second;
}

}  // namespace gpuscope
