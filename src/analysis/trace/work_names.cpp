#include "analysis/trace/work_names.h"

#include <algorithm>

#include "util/text.h"

namespace gpuscope {
namespace {

// A program that opens ranges and never closes them nests without end.
constexpr size_t kDeepest = 128;

}  // namespace

std::string WorkNames::text(int64_t id) const {
  const auto name = names_.find(id);
  return name != names_.end() ? name->second.text : "(unnamed)";
}

std::vector<int64_t> WorkNames::chain(int64_t range) const {
  std::vector<int64_t> chain;
  while (range > 0 && chain.size() < kDeepest) {
    chain.push_back(range);
    const auto name = names_.find(range);
    // An enclosing range is named first; anything else is damage, and could be a loop.
    range = name != names_.end() && name->second.parent < range ? name->second.parent : 0;
  }
  return chain;
}

std::string WorkNames::path(int64_t range) const {
  std::vector<std::string> parts;
  for (const int64_t id : chain(range)) parts.push_back(text(id));
  std::ranges::reverse(parts);
  return join(parts, "/");
}

}  // namespace gpuscope
