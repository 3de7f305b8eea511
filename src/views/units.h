#pragma once

// Figures as people read them. An absent value is "-".

#include <string>
#include <vector>

#include "analysis/estimate.h"

namespace gpuscope {

/// What a stream can show.
struct TextStyle {
  bool color = false;
  bool unicode = false;
  size_t width = 100;
};

/// Honours NO_COLOR, the locale's character set and the terminal's width.
TextStyle style_for(int fd);

std::string percent_text(Maybe share);    ///< "48%", "0.8%"
std::string seconds_text(Maybe seconds);  ///< "12 us", "42.1 s", "3 h 05 min"
std::string joules_text(Maybe joules);    ///< "12.8 kJ"
std::string watts_text(Maybe watts);      ///< "375 W"
std::string bytes_text(Maybe bytes);      ///< "31.2 GiB"
/// "12.8 kJ ± 0.2"
std::string joules_text(const MaybeEstimate& joules, const TextStyle& style);

/// A bar for a share, padded to `width` columns.
std::string bar(double share, size_t width, const TextStyle& style);
std::string bold(const std::string& text, const TextStyle& style);
std::string dim(const std::string& text, const TextStyle& style);
/// Words wrapped to the style's width, each line indented and ended.
std::string paragraph(const std::string& text, size_t indent, const TextStyle& style);

/// Aligned columns, each line indented. `align` has an 'l' or an 'r' for each column.
std::string table(const std::vector<std::vector<std::string>>& rows, std::string_view align, size_t indent);

}  // namespace gpuscope
