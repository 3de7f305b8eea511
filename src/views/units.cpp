#include "views/units.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "util/text.h"

namespace gpuscope {
namespace {

constexpr const char* kAbsent = "-";

struct Unit {
  double size;
  const char* name;
};

/// The largest unit that the value fills.
Unit unit_for(double value, std::initializer_list<Unit> units) {
  Unit chosen = *units.begin();
  for (const Unit& unit : units) {
    if (std::abs(value) >= 0.9995 * unit.size) chosen = unit;
  }
  return chosen;
}

Unit joule_unit(double joules) {
  if (joules == 0) return {1, "J"};
  return unit_for(joules, {{1e-6, "uJ"}, {1e-3, "mJ"}, {1, "J"}, {1e3, "kJ"}, {1e6, "MJ"}, {1e9, "GJ"}});
}

/// For three significant digits.
int decimals_for(double value) {
  if (value == 0 || std::abs(value) >= 99.95) return 0;
  return std::abs(value) >= 9.995 ? 1 : 2;
}

std::string in_unit(double value, Unit unit) {
  return format("{:.{}f} {}", value / unit.size, decimals_for(value / unit.size), unit.name);
}

/// Characters, leaving out colour codes.
size_t columns_of(std::string_view text) {
  size_t columns = 0;
  bool in_code = false;
  for (const char byte : text) {
    if (byte == '\033') in_code = true;
    if (!in_code && (byte & 0xc0) != 0x80) ++columns;
    if (byte == 'm') in_code = false;
  }
  return columns;
}

bool is_set(const char* value) { return value != nullptr && *value != '\0'; }

}  // namespace

TextStyle style_for(int fd) {
  TextStyle style;
  const char* terminal = getenv("TERM");
  style.color =
      isatty(fd) != 0 && !is_set(getenv("NO_COLOR")) && is_set(terminal) && strcmp(terminal, "dumb") != 0;
  for (const char* variable : {"LANG", "LC_CTYPE", "LC_ALL"}) {
    if (const char* locale = getenv(variable); is_set(locale)) {
      style.unicode = strcasestr(locale, "utf-8") != nullptr || strcasestr(locale, "utf8") != nullptr;
    }
  }
  if (winsize size{}; ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) {
    style.width = std::clamp<size_t>(size.ws_col, 40, 120);
  }
  return style;
}

std::string percent_text(Maybe share) {
  if (!share) return kAbsent;
  const double percent = 100 * *share;
  return format("{:.{}f}%", percent, std::abs(percent) >= 0.05 && std::abs(percent) < 1.95 ? 1 : 0);
}

std::string seconds_text(Maybe seconds) {
  if (!seconds) return kAbsent;
  const int64_t whole = std::llround(*seconds);
  if (whole >= 3600) return format("{} h {:02} min", whole / 3600, whole / 60 % 60);
  if (whole >= 200) return format("{} min {:02} s", whole / 60, whole % 60);
  if (*seconds == 0) return "0 s";
  return in_unit(*seconds, unit_for(*seconds, {{1e-9, "ns"}, {1e-6, "us"}, {1e-3, "ms"}, {1, "s"}}));
}

std::string joules_text(Maybe joules) { return joules ? in_unit(*joules, joule_unit(*joules)) : kAbsent; }

std::string joules_text(const MaybeEstimate& joules, const TextStyle& style) {
  if (!joules) return kAbsent;
  const Unit unit = joule_unit(std::max(std::abs(joules->value), joules->error));
  const int decimals = decimals_for(std::max(std::abs(joules->value), joules->error) / unit.size);
  const double step = std::pow(10.0, -decimals);
  // Rounded up, so that an error never shows as none.
  return format("{:.{}f} {} {} {:.{}f}", joules->value / unit.size, decimals, unit.name,
                style.unicode ? "±" : "+-", std::ceil(joules->error / unit.size / step) * step, decimals);
}

std::string watts_text(Maybe watts) { return watts ? in_unit(*watts, {1, "W"}) : kAbsent; }

std::string bytes_text(Maybe bytes) {
  if (!bytes) return kAbsent;
  if (*bytes < 1024) return format("{:.0f} B", *bytes);
  return in_unit(*bytes,
                 unit_for(*bytes, {{0x1p10, "KiB"}, {0x1p20, "MiB"}, {0x1p30, "GiB"}, {0x1p40, "TiB"}}));
}

std::string bar(double share, size_t width, const TextStyle& style) {
  constexpr std::array<const char*, 9> kEighths{" ", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
  std::string text;
  for (size_t column = 0; column < width; ++column) {
    const double filled = std::clamp(share * width - column, 0.0, 1.0);
    text += style.unicode ? kEighths[std::lround(8 * filled)] : filled >= 0.5 ? "#" : " ";
  }
  return text;
}

std::string bold(const std::string& text, const TextStyle& style) {
  return style.color ? format("\033[1m{}\033[0m", text) : text;
}

std::string dim(const std::string& text, const TextStyle& style) {
  return style.color && !text.empty() ? format("\033[2m{}\033[0m", text) : text;
}

std::string paragraph(const std::string& text, size_t indent, const TextStyle& style) {
  std::string lines(indent, ' ');
  size_t column = indent;
  bool in_command = false;  // What stands between backticks is for pasting, and stays on one line.
  for (const std::string_view word : split(text, ' ')) {
    if (column > indent && !in_command && column + 1 + columns_of(word) > style.width) {
      lines.append("\n").append(indent, ' ');
      column = indent;
    }
    if (column > indent) lines += ' ', ++column;
    lines += word;
    column += columns_of(word);
    in_command ^= std::ranges::count(word, '`') % 2 == 1;
  }
  return lines + '\n';
}

std::string table(const std::vector<std::vector<std::string>>& rows, std::string_view align, size_t indent) {
  std::vector<size_t> widths(align.size());
  for (const auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths.at(i) = std::max(widths.at(i), columns_of(row[i]));
  }
  std::string text;
  for (const auto& row : rows) {
    std::string line(indent, ' ');
    for (size_t i = 0; i < row.size(); ++i) {
      if (widths[i] == 0) continue;
      const std::string padding(widths[i] - columns_of(row[i]), ' ');
      line.append(align[i] == 'r' ? padding + row[i] : row[i] + padding).append("  ");
    }
    text.append(line, 0, line.find_last_not_of(' ') + 1).push_back('\n');
  }
  return text;
}

}  // namespace gpuscope
