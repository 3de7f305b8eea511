#define FMT_HEADER_ONLY
#include "util/text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <utf8cpp/utf8.h>

#include <charconv>
#include <cmath>

namespace gpuscope {

std::string format_arguments(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace(" \t\r\n\0", 5);
  const size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (size_t end = 0; (end = text.find(separator)) != std::string_view::npos; text.remove_prefix(end + 1)) {
    pieces.push_back(text.substr(0, end));
  }
  pieces.push_back(text);
  return pieces;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  return fmt::format("{}", fmt::join(parts, separator));
}

std::optional<double> parse_number(std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(value)) return std::nullopt;
  return value;
}

std::string printable(std::string_view text) {
  std::u32string points = utf8::utf8to32(utf8::replace_invalid(std::string(text)));
  for (char32_t& point : points) {
    const bool control = point < 0x20 || (point >= 0x7f && point < 0xa0);
    const bool reorders = (point >= 0x202a && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069);
    if (control || reorders) point = U'?';
  }
  return utf8::utf32to8(points);
}

std::string shortened(std::string_view text, size_t width) {
  std::u32string points = utf8::utf8to32(printable(text));
  if (points.size() > width)
    points = width > 3 ? points.substr(0, width - 3) + U"..." : points.substr(0, width);
  return utf8::utf32to8(points);
}

std::string shell_quoted(const std::vector<std::string>& words) {
  constexpr std::string_view kPlain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=/.,:@%";
  std::vector<std::string> quoted;
  for (const std::string& word : words) {
    const bool plain = !word.empty() && word.find_first_not_of(kPlain) == std::string::npos;
    quoted.push_back(plain ? word : fmt::format("'{}'", fmt::join(split(word, '\''), "'\\''")));
  }
  return join(quoted, " ");
}

}  // namespace gpuscope
