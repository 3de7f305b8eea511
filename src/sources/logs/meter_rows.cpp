#include "sources/logs/meter_rows.h"

#include <cmath>

#include "util/error.h"
#include "util/text.h"

namespace gpuscope {
namespace {

// Instruments print 9.9E37 for an overload.
constexpr double kLargest = 1e7;

bool is_value(std::string_view cell) {
  const size_t first = cell.find_first_not_of("+-.");
  return first < 3 && is_digit(cell[first]);
}

bool is_load(const Heading& heading) {
  return heading.measure == Measure::power || heading.measure == Measure::current;
}

// With only blanks between cells, a unit belongs to the cell before it, and a time to its date.
Cells split_meter_cells(std::string_view line, char separator) {
  Cells cells = split_cells(line, separator);
  for (size_t i = 1; separator == ' ' && i < cells.size();) {
    const std::string& before = cells[i - 1];
    const bool unit =
        cells[i].starts_with('(') || cells[i].starts_with('[') ||
        (is_value(before) && cells[i].size() <= 3 && !is_value(cells[i]) && read_unit(cells[i]).scale);
    const bool time = is_value(before) && before.size() >= 8 && before.find(':') == std::string::npos &&
                      is_value(cells[i]) && cells[i].find(':') != std::string::npos;
    if (!unit && !time) {
      ++i;
      continue;
    }
    cells[i - 1] += ' ' + cells[i];
    cells.erase(cells.begin() + i);
  }
  if (!cells.empty() && cells[0] == "#") cells.erase(cells.begin());
  return cells;
}

// Decimal commas in a comma-separated file cut every number in two.
Cells rejoined(const Cells& cells) {
  const auto whole = [](std::string_view cell) {
    return is_value(cell) && cell.find_first_not_of("0123456789", 1) == std::string_view::npos;
  };
  Cells joined;
  for (size_t i = 0; i < cells.size(); ++i) {
    joined.push_back(cells[i]);
    if (!whole(cells[i])) continue;
    if (++i == cells.size() || !whole(cells[i]) || !is_digit(cells[i][0])) return {};
    joined.back() += ',' + cells[i];
  }
  return joined;
}

std::optional<size_t> column_number(const std::string& column) {
  const Maybe number = parse_number(column);
  return number >= 1 && number < 1e6 ? std::optional(static_cast<size_t>(*number) - 1) : std::nullopt;
}

}  // namespace

MeterRows::MeterRows(const LogOptions& options, bool live)
    : options_(options),
      live_(live),
      problem_(options.power_column.empty()
                   ? "no column of power or current was found; give --time-column and --power-column"
                   : format("no column '{}' with readings was found", options.power_column)),
      numbers_(options.decimal_mark),
      stamps_(options) {}

std::vector<size_t> MeterRows::find(Measure measure) const {
  std::vector<size_t> all, totals;
  for (size_t i = 0; i < layout_.headings.size(); ++i) {
    if (layout_.headings[i].measure == measure) (layout_.headings[i].total ? totals : all).push_back(i);
  }
  return totals.empty() ? all : totals;
}

// By its whole name, by its name without the unit, or by its number.
std::optional<size_t> MeterRows::named(const std::string& column) const {
  for (const bool whole : {true, false}) {
    for (size_t i = 0; i < layout_.names.size(); ++i) {
      const std::string_view name = layout_.names[i];
      if (lower_case(trim(whole ? name : name.substr(0, name.find_first_of("([")))) == lower_case(column))
        return i;
    }
  }
  const std::optional<size_t> number = column_number(column);
  return number < layout_.names.size() ? number : std::nullopt;
}

bool MeterRows::read_header(std::string_view line) {
  if (is_value(trim(line))) return false;
  const char separator = separator_of(line);
  Cells names = split_meter_cells(line, separator);
  if (names.empty()) return true;
  if (std::ranges::any_of(names, is_value)) return false;
  if (names == layout_.names) return true;

  const auto is_unit = [](const std::string& cell) { return cell.empty() || read_unit(cell).scale; };
  if (layout_.headed && names.size() <= layout_.names.size() && std::ranges::all_of(names, is_unit)) {
    for (size_t i = 0; i < names.size(); ++i) {
      if (!names[i].empty()) layout_.headings[i] = read_heading(layout_.names[i] + ' ' + names[i]);
    }
    return true;
  }
  // Titles come before the header, so the last candidate wins. Later on, prose is likelier than a new table.
  if (has_read_ &&
      (separator != layout_.separator || separator == ' ' || names.size() < layout_.names.size()))
    return false;
  Layout layout{separator, std::move(names), {}, false, true};
  for (const std::string& name : layout.names) layout.headings.push_back(read_heading(name));
  std::swap(layout, layout_);
  if (options_.power_column.empty() ? std::ranges::any_of(layout_.headings, is_load)
                                    : named(options_.power_column).has_value())
    return true;
  if (!has_read_ && !layout.headed) {
    unknown_headings_ = separator == ' ' ? 1 : layout_.names.size();
    problem_ =
        format("none of its columns ({}) is {}; give --time-column and --power-column",
               shortened(join(layout_.names, ", "), 200),
               options_.power_column.empty() ? "a power or a current" : "'" + options_.power_column + "'");
  }
  std::swap(layout, layout_);
  return false;
}

// For a row with no header: keys and values, units in the cells, one bare number, or numbered columns.
void MeterRows::infer_layout(std::string_view line) {
  Layout layout{separator_of(line)};
  const Cells cells = split_meter_cells(line, layout.separator);
  layout.keyed = cells.size() >= 4 && cells.size() % 2 == 0 && is_value(cells[1]);
  for (size_t i = 0; i < cells.size(); i += 2) layout.keyed &= !is_value(cells[i]);
  for (size_t i = 0; i < cells.size(); i += layout.keyed ? 2 : 1) {
    const std::string_view cell = cells[i];
    const bool stamp = is_value(cell) && cell.find(':') != std::string_view::npos;
    layout.names.emplace_back(layout.keyed ? cell : "");
    layout.headings.push_back(layout.keyed     ? read_heading(cell)
                              : stamp          ? Heading{Measure::time}
                              : is_value(cell) ? read_unit(cell.substr(cell.find_last_of("0123456789") + 1))
                                               : Heading{});
  }
  const bool lone = !cells.empty() && is_value(cells.back()) &&
                    layout.headings.back().measure == Measure::other &&
                    (cells.size() == 1 || (cells.size() == 2 && layout.headings[0].measure == Measure::time));
  // Under a heading that names something else, a number is not taken for watts unless the user says so.
  const bool told = live_ || options_.volts || !options_.unit.empty();
  if (lone && (told || unknown_headings_ != cells.size()))
    layout.headings.back().measure = options_.volts ? Measure::current : Measure::power;
  if (!std::ranges::any_of(layout.headings, is_load) && !column_number(options_.power_column)) return;
  if (layout.keyed) stamps_.assume_month_first();  // SPEC's PTDaemon writes these.
  layout_ = std::move(layout);
}

std::optional<Cells> MeterRows::cells_of(const Line& line) {
  const size_t width = layout_.names.size();
  Cells cells = split_meter_cells(line.text, width == 1 && !layout_.keyed ? ';' : layout_.separator);
  if (cuts_.cut(line, cells) || cells.empty()) return std::nullopt;
  if (layout_.keyed) {
    for (size_t i = 0; 2 * i + 1 < cells.size(); ++i) cells[i] = cells[2 * i + 1];
    cells.resize(cells.size() / 2);
    if (cells.empty()) return std::nullopt;
  }
  if (cells.size() > width) {
    const size_t found = cells.size();
    cells = layout_.separator == ',' ? rejoined(cells) : Cells();
    if (cells.size() == width) return cells;
    if (found > 2 && layout_.separator == ',') {
      problem_ = format(
          "line {} has {} cells under {} headings; if its numbers have decimal commas, export "
          "it with another separator",
          line.number, found, width);
    }
    return std::nullopt;
  }
  const auto separators = static_cast<size_t>(std::ranges::count(line.text, layout_.separator));
  if (cells.size() < width && (layout_.separator == ' ' || separators + 1 < width)) return std::nullopt;
  const std::string first = lower_case(cells[0]);
  if (first.starts_with("total") || first == "sum" || first == "average" || first == "mean")
    return std::nullopt;
  cells.resize(width);
  return cells;
}

// A unit beside the number outranks the heading's.
Maybe MeterRows::value(const Cells& cells, size_t column, Heading heading) {
  const std::optional<Quantity> quantity = numbers_.read(cells[column], layout_.separator);
  if (!quantity) return std::nullopt;
  const Heading unit = quantity->unit.empty() ? heading : read_unit(quantity->unit);
  if (unit.measure != heading.measure) return std::nullopt;
  return quantity->value * unit.scale.value_or(1);
}

Maybe MeterRows::watts(const Cells& cells) {
  std::vector<size_t> columns = find(Measure::power);
  if (columns.empty()) columns = find(Measure::current);
  if (!options_.power_column.empty()) {
    const std::optional<size_t> column = named(options_.power_column);
    columns.assign(column ? 1 : 0, column.value_or(0));
  }
  if (columns.empty()) return std::nullopt;
  Heading heading = options_.unit.empty() ? layout_.headings[columns[0]] : read_unit(options_.unit);
  if (!is_load(heading)) heading = {options_.volts ? Measure::current : Measure::power};
  const Maybe reading = value(cells, columns[0], heading);
  if (!reading) return std::nullopt;
  if (columns.size() > 1) {
    throw Error(format("'{}' and '{}' could each be the reading; give --power-column",
                       shortened(layout_.names[columns[0]], 60), shortened(layout_.names[columns[1]], 60)));
  }
  if (heading.measure == Measure::power) return reading;

  const std::vector<size_t> voltages = find(Measure::voltage);
  if (!options_.volts && voltages.size() != 1) throw Error("its readings are currents; give --volts");
  const Maybe volts =
      options_.volts ? options_.volts : value(cells, voltages[0], layout_.headings[voltages[0]]);
  const std::vector<size_t> factors = find(Measure::power_factor);
  const Maybe factor = factors.empty() ? 1 : value(cells, factors[0], layout_.headings[factors[0]]);
  return volts && factor ? Maybe(*reading * *volts * *factor) : std::nullopt;
}

std::optional<Stamp> MeterRows::stamp(const Cells& cells, size_t column) {
  const std::string& cell = cells[column];
  if (cell.find(':') != std::string::npos) {
    const std::vector<size_t> dates = find(Measure::date);
    return stamps_.read(!dates.empty() && dates[0] != column ? cells[dates[0]] + ' ' + cell : cell);
  }
  const std::optional<Quantity> count = numbers_.read(cell, layout_.separator);
  if (!count) return std::nullopt;
  const Heading unit = count->unit.empty() ? layout_.headings[column] : read_unit(count->unit);
  return numeric_stamp(count->value, unit.measure == Measure::time ? unit.scale : std::nullopt);
}

std::optional<MeterRow> MeterRows::read_row(const Line& line) {
  if (!has_read_ && !layout_.headed) infer_layout(line.text);
  const std::optional<Cells> cells = layout_.names.empty() ? std::nullopt : cells_of(line);
  if (!cells) return std::nullopt;
  if (!has_read_ && layout_.headed && problem_.starts_with("no "))
    problem_ = "no row under its header has a reading";
  numbers_.learn(*cells);
  const Maybe power = watts(*cells);
  if (!power || std::abs(*power) > kLargest) return std::nullopt;

  std::vector<size_t> times = find(Measure::time);
  if (times.empty()) times = find(Measure::date);
  // A first column of stamps needs no heading.
  if (times.empty() && is_value(cells->front()) && cells->front().find(':') != std::string::npos) times = {0};
  if (!options_.time_column.empty()) {
    const std::optional<size_t> column = named(options_.time_column);
    if (!column) throw Error(format("it has no column '{}'", options_.time_column));
    times = {*column};
  }
  MeterRow row{std::nullopt, *power};
  if (!live_ && !times.empty() && !(row.stamp = stamp(*cells, times[0]))) {
    problem_ = format("line {}: '{}' is not a time that gpuscope knows; give --time-column", line.number,
                      shortened((*cells)[times[0]], 40));
    return std::nullopt;
  }
  has_read_ = true;
  return row;
}

}  // namespace gpuscope
