#pragma once

// Rows of a table and the numbers in them, as tools print them and as spreadsheets save them again.

#include <string>
#include <vector>

#include "sources/logs/lines.h"

namespace gpuscope {

using Cells = std::vector<std::string>;

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
std::string lower_case(std::string_view text);

/// A tab, semicolon or comma if the line has one; otherwise a space, which stands for any run of blanks.
char separator_of(std::string_view line);
/// Trimmed and unquoted, without empty cells at the end.
Cells split_cells(std::string_view line, char separator);

/// Whether a cell says that there is no value: empty, "-", "N/A", "[Not Supported]"...
bool is_placeholder(std::string_view cell);

struct Quantity {
  double value = 0;
  std::string_view unit;  ///< Whatever follows the number.
};

/// Reads one file's numbers. "1,234" and "1.234" mean what the file's other numbers say they do.
class NumberReader {
 public:
  /// `mark` is "point", "comma" or empty.
  explicit NumberReader(std::string_view mark);

  /// Looks for the decimal mark in a row's other cells, as long as it is unknown.
  void learn(const Cells& row);
  /// Throws Error if the value is ambiguous. `separator` is the table's.
  std::optional<Quantity> read(std::string_view cell, char separator);

 private:
  char decimal_mark(std::string_view digits, char separator);

  char mark_ = 0;
  bool given_ = false;
  std::string assumed_;  // The first number that was read before the mark was known.
};

/// Tells whether a last line with no line end lost part of its last cell.
class CutDetector {
 public:
  /// Call it for every row.
  bool cut(const Line& line, const Cells& cells);

 private:
  size_t rows_ = 0;
  size_t shortest_ = 0;
  size_t longest_ = 0;
  size_t decimals_ = 0;  // The same in every row so far, or else 0.
};

}  // namespace gpuscope
