#include "views/top/canvas.h"

#include <utf8cpp/utf8.h>

#include <algorithm>
#include <cmath>
#include <cwchar>

#include "util/text.h"
#include "views/units.h"

namespace gpuscope::top {
namespace {

constexpr int kSteps = 8;  // Of a bar, within one row.
constexpr double kLeastShown = 0.005;

int columns_of(std::wstring_view text) { return wcswidth(text.data(), text.size()); }

}  // namespace

std::wstring Canvas::decode(std::string_view text) const {
  if (std::ranges::all_of(text, [](unsigned char c) { return c >= ' ' && c <= '~'; })) {
    return {text.begin(), text.end()};
  }
  std::wstring wide;
  for (const char32_t point : utf8::utf8to32(printable(text))) {
    const bool showable = point <= '~' || (unicode_ && wcwidth(point) >= 0);
    wide += showable ? static_cast<wchar_t>(point) : L'?';
  }
  return wide;
}

int Canvas::measure(std::string_view text) const { return columns_of(decode(text)); }

int Canvas::put(int x, int y, std::string_view text, Ink ink, int limit) {
  const int room = std::min(limit, width_) - x;
  if (x < 0 || y < 0 || y >= height_ || room <= 0) return x;
  std::wstring wide = decode(text);
  if (columns_of(wide) > room) {
    size_t kept = 0;
    for (int used = 0; (used += wcwidth(wide[kept])) < room;) ++kept;
    wide = wide.substr(0, kept) + (unicode_ ? L'…' : L'~');
  }
  const int end = x + columns_of(wide);
  strokes_.push_back({x, y, std::move(wide), ink});
  return end;
}

int Canvas::put_before(int end, int y, std::string_view text, Ink ink) {
  const int x = end - measure(text);
  put(x, y, text, ink);
  return x;
}

void Canvas::graph(const Box& box, std::span<const Maybe> shares, Ink ink) {
  if (box.width <= 0 || box.right() > width_ || box.bottom() > height_) return;
  shares = shares.last(std::min<size_t>(shares.size(), box.width));
  const std::wstring_view ramp = unicode_ ? L" ▁▂▃▄▅▆▇█" : L" ..:::###";
  // A full bar stops one step short, which keeps it apart from the graph above.
  const int tallest = kSteps * box.height - 1;
  for (int row = 0; row < box.height; ++row) {
    int x = box.right() - static_cast<int>(shares.size());
    const size_t first = strokes_.size();
    for (const Maybe& share : shares) {
      const bool zero = share && *share < kLeastShown;
      const int steps = share && !zero ? std::max<int>(1, std::lround(std::min(1.0, *share) * tallest)) : 0;
      const bool line = zero && row == 0;
      const Ink cell_ink = line ? Ink::faint : ink;
      if (strokes_.size() == first || strokes_.back().ink != cell_ink) {
        strokes_.push_back({x, box.bottom() - 1 - row, {}, cell_ink});
      }
      strokes_.back().text += line ? L'_' : ramp[std::clamp(steps - kSteps * row, 0, kSteps)];
      ++x;
    }
  }
}

std::vector<std::string> wrapped(std::string text, int width) {
  std::ranges::replace(text, '`', '"');  // A command in backticks would stay whole, and be cut at the edge.
  const std::string lines = paragraph(text, 0, {.width = static_cast<size_t>(std::max(width, 1))});
  std::vector<std::string> list;
  for (const std::string_view line : split(trim(lines), '\n')) list.emplace_back(line);
  return list;
}

std::string span_text(double seconds, double step_s) {
  const int64_t step_ms = std::llround(1e3 * step_s);
  if (step_ms % 3'600'000 == 0) return format("{:.0f} h", seconds / 3600);
  if (step_ms % 60'000 == 0) return format("{:.0f} min", seconds / 60);
  return format("{:g} s", seconds);
}

}  // namespace gpuscope::top
