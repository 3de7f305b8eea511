#pragma once

#include <span>
#include <string>
#include <vector>

#include "samples/catalogue.h"

namespace gpuscope::top {

/// What a piece of text is for. The terminal chooses its look.
enum class Ink { plain, strong, faint, banner, warning, busy, sm, tensor, cuda_cores, dram, power };

struct Box {
  int x = 0;
  int y = 0;
  int width = 0;
  int height = 0;

  int right() const { return x + width; }
  int bottom() const { return y + height; }
};

struct Stroke {
  int x = 0;
  int y = 0;
  std::wstring text;
  Ink ink = Ink::plain;
};

/// One frame. Whatever is put on it is made printable and cut at the edges; later strokes cover earlier ones.
class Canvas {
 public:
  Canvas(int width, int height, bool unicode) : width_(width), height_(height), unicode_(unicode) {}

  /// Returns the column after the text. Text that would pass column `limit` ends in an ellipsis.
  int put(int x, int y, std::string_view text, Ink ink = Ink::plain, int limit = INT32_MAX);
  /// Puts text that ends just before column `end`, and returns where it starts.
  int put_before(int end, int y, std::string_view text, Ink ink = Ink::plain);
  /// Bars for shares of 0 to 1, the last at the right edge. Zero is a faint line, and no value a blank.
  void graph(const Box& box, std::span<const Maybe> shares, Ink ink);

  int measure(std::string_view text) const;
  int width() const { return width_; }
  int height() const { return height_; }
  bool unicode() const { return unicode_; }
  const std::vector<Stroke>& strokes() const { return strokes_; }

 private:
  std::wstring decode(std::string_view text) const;

  int width_;
  int height_;
  bool unicode_;
  std::vector<Stroke> strokes_;
};

/// Words broken into lines of `width` columns.
std::vector<std::string> wrapped(std::string text, int width);
/// In the largest unit that divides `step_s`: "0.5 s", "90 s", "12 min", "3 h".
std::string span_text(double seconds, double step_s);

}  // namespace gpuscope::top
