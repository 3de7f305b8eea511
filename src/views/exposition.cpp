#include "views/exposition.h"

#include <charconv>

#include "util/text.h"

namespace gpuscope {

std::string with_label(std::string labels, std::string_view name, std::string_view value) {
  if (value.empty()) return labels;
  labels.append(labels.empty() ? "" : ",").append(name).append("=\"");
  for (const char c : printable(value)) {
    if (c == '"' || c == '\\') labels += '\\';
    labels += c;
  }
  return labels += '"';
}

void Exposition::add(const Family& family, std::string_view labels, Maybe value, double scale) {
  if (!value) return;
  std::string& text = families_[family.name];
  if (text.empty()) {
    text = format("# HELP {0} {1}\n# TYPE {0} {2}\n", family.name, family.help,
                  family.counter ? "counter" : "gauge");
  }
  std::array<char, 32> digits;
  char* const end = std::to_chars(digits.begin(), digits.end(), *value * scale).ptr;
  text.append(family.name).append("{").append(labels).append("} ").append(digits.data(), end).append("\n");
}

std::string Exposition::text() const {
  size_t size = 0;
  for (const auto& [name, samples] : families_) size += samples.size();
  std::string all;
  all.reserve(size);
  for (const auto& [name, samples] : families_) all += samples;
  return all;
}

}  // namespace gpuscope
