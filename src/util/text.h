#pragma once

#include <fmt/core.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpuscope {

std::string format_arguments(fmt::string_view pattern, fmt::format_args arguments);

/// fmt::format, with fmt's large implementation compiled in one file only.
template <class... Args>
std::string format(fmt::format_string<Args...> pattern, Args&&... args) {  // NOLINT(*-value-param)
  return format_arguments(pattern, fmt::make_format_args(args...));
}

std::string_view trim(std::string_view text);
/// The pieces between separators, empty ones included.
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator);
/// The whole of `text` as a finite number.
std::optional<double> parse_number(std::string_view text);

/// Users' text made safe for a terminal: valid UTF-8 with no control characters.
std::string printable(std::string_view text);
/// Printable text of at most `width` characters.
std::string shortened(std::string_view text, size_t width);
/// A command line that a shell would split back into `words`.
std::string shell_quoted(const std::vector<std::string>& words);

}  // namespace gpuscope
