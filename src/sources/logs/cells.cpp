#include "sources/logs/cells.h"

#include <algorithm>
#include <boost/tokenizer.hpp>

#include "util/error.h"
#include "util/text.h"

namespace gpuscope {
namespace {

constexpr auto npos = std::string_view::npos;

// Spreadsheets put these between thousands.
size_t narrow_space(std::string_view text) {
  for (const std::string_view space : {" ", "'", "\xc2\xa0", "\xe2\x80\xaf"}) {
    if (text.starts_with(space)) return space.size();
  }
  return 0;
}

// Such as 1,234.
bool could_be_either(std::string_view digits) {
  const size_t mark = digits.find_first_of(".,");
  return mark >= 1 && mark <= 3 && digits.size() == mark + 4 && digits.find_last_of(".,") == mark &&
         digits[0] != '0';
}

[[noreturn]] void ambiguous(std::string_view number) {
  throw Error(format("'{}' may have a decimal mark or a thousands mark; give --decimal-mark point or comma",
                     shortened(number, 40)));
}

}  // namespace

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c += 'a' - 'A';
  }
  return lower;
}

char separator_of(std::string_view line) {
  for (const char separator : {'\t', ';', ','}) {
    if (trim(line).find(separator) != npos) return separator;
  }
  return ' ';
}

Cells split_cells(std::string_view line, char separator) {
  Cells cells;
  const auto add = [&](std::string_view cell) {
    if (cell = trim(cell); separator != ' ' || !cell.empty()) cells.emplace_back(cell);
  };
  if (line.find('"') == npos && (separator != ' ' || line.find('\t') == npos)) {
    for (const std::string_view cell : split(line, separator)) add(cell);
  } else {
    using Csv = boost::escaped_list_separator<char>;
    const Csv csv("", separator == ' ' ? " \t" : std::string(1, separator), "\"");
    for (const std::string& cell : boost::tokenizer<Csv, std::string_view::iterator>(line, csv)) add(cell);
  }
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

bool is_placeholder(std::string_view cell) {
  if (cell.empty() || cell == "-" || cell.starts_with('[')) return true;
  return !is_digit(cell[0]) && (lower_case(cell) == "n/a" || lower_case(cell) == "nan" || cell == "ERR!");
}

NumberReader::NumberReader(std::string_view mark) : given_(!mark.empty()) {
  if (given_) mark_ = mark == "comma" ? ',' : '.';
}

char NumberReader::decimal_mark(std::string_view digits, char separator) {
  const size_t first = digits.find_first_of(".,");
  const size_t last = digits.find_last_of(".,");
  if (first == npos || given_) return mark_;
  const bool either = could_be_either(digits);
  if (either && mark_ == 0) {
    // A semicolon is what separates cells where the comma is the decimal mark.
    if (digits[last] == ',' && separator != ';') ambiguous(digits);
    if (assumed_.empty()) assumed_ = digits;
    if (assumed_.find(digits[last]) == npos) ambiguous(digits);
    return digits[last];
  }
  if (either) return mark_;
  const bool repeated = first != last && digits[first] == digits[last];
  mark_ = (digits[last] == '.') != repeated ? '.' : ',';
  if (!assumed_.empty() && assumed_.find(mark_) == npos) ambiguous(assumed_);
  return mark_;
}

void NumberReader::learn(const Cells& row) {
  for (const std::string& cell : row) {
    if (mark_ == 0 && cell.find_first_not_of("0123456789.,") == npos && !could_be_either(cell))
      read(cell, ';');
  }
}

std::optional<Quantity> NumberReader::read(std::string_view cell, char separator) {
  const bool negative = cell.starts_with('-');
  if (negative || cell.starts_with('+')) cell.remove_prefix(1);
  std::string digits;
  while (!cell.empty()) {
    const size_t space = digits.empty() ? 0 : narrow_space(cell);
    if (space > 0 && cell.size() >= space + 3 && std::ranges::all_of(cell.substr(space, 3), is_digit)) {
      cell.remove_prefix(space);
    }
    if (!is_digit(cell[0]) && cell[0] != '.' && cell[0] != ',') break;
    digits += cell[0];
    cell.remove_prefix(1);
  }
  std::string_view exponent;
  if (cell.size() >= 2 && (cell[0] | 0x20) == 'e') {
    exponent = cell.substr(0, cell.find_first_not_of("0123456789", 2));
    cell.remove_prefix(exponent.size());
  }
  if (std::ranges::none_of(digits, is_digit) || std::ranges::any_of(cell, is_digit)) return std::nullopt;

  // Marks between thousands have three digits after them; anything else is a date or a version.
  for (size_t at = digits.find_first_of(".,"), next = 0; at != npos; at = next) {
    next = digits.find_first_of(".,", at + 1);
    if (next != npos && next - at != 4) return std::nullopt;
  }
  const char mark = decimal_mark(digits, separator);
  const size_t last = digits.find_last_of(".,");
  if (last != npos && digits[last] != mark && digits.size() - last != 4) return std::nullopt;
  std::erase(digits, mark == ',' ? '.' : ',');
  std::ranges::replace(digits, ',', '.');
  const std::optional<double> value = parse_number(digits += exponent);
  if (!value) return std::nullopt;
  return Quantity{negative ? -*value : *value, trim(cell)};
}

// A cell that is shorter than any before it was cut, if the rows so far are many or alike enough to tell.
bool CutDetector::cut(const Line& line, const Cells& cells) {
  const std::string_view last = cells.empty() ? std::string_view() : cells.back();
  if (is_placeholder(last)) return false;
  if (!line.ended) return last.size() < shortest_ && (rows_ >= 20 || shortest_ == longest_ || decimals_ > 0);
  const size_t decimals = last.size() - std::min(last.size(), last.find_last_of(".,"));
  if (rows_++ == 0) shortest_ = last.size(), decimals_ = decimals;
  if (decimals != decimals_) decimals_ = 0;
  shortest_ = std::min(shortest_, last.size());
  longest_ = std::max(longest_, last.size());
  return false;
}

}  // namespace gpuscope
