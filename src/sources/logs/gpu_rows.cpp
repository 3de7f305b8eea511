#include "sources/logs/gpu_rows.h"

#include <cmath>

#include "util/error.h"
#include "util/text.h"

namespace gpuscope {
namespace {

constexpr double kLargest = 1e15;

Cells header_names(std::string_view line, char separator) {
  Cells names = split_cells(line, separator);
  for (std::string& name : names) {
    const size_t start = name.starts_with('#') ? 1 : 0;
    const size_t unit = std::min({name.find_first_of("[("), name.find("\xef\xbc"), name.size()});
    name = lower_case(trim(std::string_view(name).substr(start, unit - start)));
  }
  if (separator == ' ') std::erase(names, "");
  return names;
}

bool is_unit(std::string_view cell) {
  constexpr std::array kUnits{"", "%", "w", "c", "mhz", "mib", "mb", "mj", "mb/s"};
  return std::ranges::find(kUnits, cell) != kUnits.end();
}

}  // namespace

GpuRows::GpuRows(const LogOptions& options) : numbers_(options.decimal_mark), stamps_(options) {
  if (!options.columns.empty() && !adopt(header_names(options.columns, ','), Dialect::smi_csv))
    throw Error("--columns names none of nvidia-smi's fields for load, power, memory, clocks or temperature");
}

bool GpuRows::has(Field field) const {
  return std::ranges::any_of(columns_, [&](const auto& column) { return column.second->field == field; });
}

bool GpuRows::adopt(const Cells& names, Dialect dialect) {
  decltype(columns_) found;
  bool numbered = dialect == Dialect::smi_csv;
  bool measures = false;
  for (const GpuColumn& column : columns_of(dialect)) {
    const auto at = std::ranges::find(names, column.name);
    if (at == names.end()) continue;
    found.emplace_back(at - names.begin(), &column);
    numbered |= column.field == Field::index;
    measures |= column.field >= Field::share;
  }
  if (!numbered || !measures) return false;
  dialect_ = dialect;
  columns_ = std::move(found);
  width_ = names.size();
  return true;
}

bool GpuRows::read_header(std::string_view line) {
  const std::string_view text = trim(line);
  if (text.empty() || is_digit(text[0]) || text.find("--") != std::string_view::npos) return false;
  const char separator = separator_of(line);
  const Cells names = header_names(line, separator);
  if (names.empty()) return true;
  for (const Dialect dialect : every<Dialect>()) {
    if ((dialect_ && dialect != dialect_) || !adopt(names, dialect)) continue;
    // A table of one column shows no separator.
    separator_ = dialect == Dialect::smi_csv && separator == ' ' ? ';' : separator;
    ++headers_;
    return true;
  }
  return dialect_ &&
         (names[0] == "id" || std::ranges::count(names, "idx") > 0 || std::ranges::all_of(names, is_unit));
}

bool GpuRows::read_cell(const GpuColumn& column, const std::string& cell, GpuRow& row) {
  const auto field = static_cast<size_t>(column.field);
  if (is_placeholder(cell)) return true;
  if (column.field < Field::share) {
    row.texts[field] = cell;
    return true;
  }
  const std::optional<Quantity> quantity = numbers_.read(cell, separator_);
  if (!quantity || !is_unit(lower_case(quantity->unit))) return false;
  const double value = quantity->value * column.scale;
  if (std::abs(value) > kLargest || (value < 0 && column.field != Field::temperature)) return false;
  if (column.field == Field::gauge) row.gauges.emplace_back(column.gauge, value);
  Maybe& target = column.field == Field::share ? row.shares[column.share] : row.numbers[field];
  if (!target) target = value;
  return column.field != Field::share || value <= 1.001;
}

std::optional<GpuRow> GpuRows::read_row(const Line& line) {
  if (!dialect_) return std::nullopt;
  const char separator = separator_ != 0 ? separator_ : separator_of(line.text);
  Cells cells = split_cells(line.text, separator);
  GpuRow row;
  if (dialect_ == Dialect::dcgm && separator == ' ' && cells.size() == width_ + 1) {
    cells[1] = cells[0] + ' ' + cells[1];
    cells.erase(cells.begin());
  }
  const auto cell_count = separator == ' ' ? 0 : std::ranges::count(line.text, separator) + 1;
  if (cells.size() < width_ && static_cast<size_t>(cell_count) >= width_ && line.ended) cells.resize(width_);
  if (cells.size() != width_ || cuts_.cut(line, cells)) return std::nullopt;
  for (const auto& [at, column] : columns_) {
    if (!read_cell(*column, cells[at], row)) return std::nullopt;
  }
  if (dialect_ == Dialect::dcgm) {
    std::string& index = row.texts[static_cast<size_t>(Field::index)];
    const size_t space = index.find(' ');
    if (!index.starts_with("GPU") || space == std::string::npos) return std::nullopt;
    if (space > 3) row.entity = index.substr(0, space);
    index = trim(index.substr(space));
  }
  if (!has(Field::time)) return row;
  const std::string& time = row.text(Field::time);
  row.stamp = stamps_.read(trim(row.text(Field::date) + ' ' + time));
  if (const Maybe seconds = parse_number(time)) row.stamp = numeric_stamp(*seconds, std::nullopt);
  return row.stamp ? std::optional(row) : std::nullopt;
}

}  // namespace gpuscope
