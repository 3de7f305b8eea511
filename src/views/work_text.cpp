#include "views/work_text.h"

#include <algorithm>
#include <span>

#include "util/text.h"

namespace gpuscope {
namespace {

constexpr size_t kRows = 10;
constexpr size_t kIndent = 2;
constexpr std::array kShares{Share::tensor, Share::cuda_cores, Share::dram};

using Row = std::vector<std::string>;

/// The columns that have something to show.
struct Columns {
  bool place = false;
  bool host_time = false;
  bool activity = false;
  bool energy = false;
  bool groups = false;
};

Columns columns_for(std::span<const WorkSummary> shown) {
  Columns columns;
  for (const WorkSummary& work : shown) {
    columns.place |= work.pid != shown.front().pid || work.device != shown.front().device;
    columns.host_time |= work.host_time_s.has_value();
    columns.activity |= work.activity[Share::tensor] || work.activity[Share::cuda_cores];
    columns.energy |= work.total_j.has_value();
    columns.groups |= !work.group.empty();
  }
  return columns;
}

Row heading(const std::string& title, const Columns& columns) {
  Row row{title};
  if (columns.place) row.emplace_back("GPU:pid");
  row.insert(row.end(), {"count", "GPU time"});
  if (columns.host_time) row.emplace_back("host time");
  if (columns.activity) row.insert(row.end(), {"tensor", "CUDA", "memory"});
  if (columns.energy) row.insert(row.end(), {"work", "board"});
  return row;
}

Row row_of(const WorkSummary& work, const std::string& name, const Columns& columns, const TextStyle& style) {
  Row row{name};
  if (columns.place) {
    row.push_back(format("{}:{}", work.device == kNoDevice ? "-" : std::to_string(work.device), work.pid));
  }
  row.insert(row.end(), {std::to_string(work.count), seconds_text(work.time_s)});
  if (columns.host_time) row.push_back(seconds_text(work.host_time_s));
  for (const Share share : kShares) {
    if (columns.activity) row.push_back((work.group.empty() ? "" : "*") + percent_text(work.activity[share]));
  }
  if (columns.energy) {
    row.push_back(joules_text(work.work_j, style));
    row.push_back(joules_text(work.total_j ? Maybe(work.total_j->value) : std::nullopt));
  }
  return row;
}

std::string work_table(std::span<const WorkSummary> all, const std::string& title, const TextStyle& style) {
  if (all.empty()) return {};
  const std::span<const WorkSummary> shown = all.first(std::min(kRows, all.size()));
  const Columns columns = columns_for(shown);
  const size_t figures_width =
      20 + 12 * columns.place + 11 * columns.host_time + 22 * columns.activity + 27 * columns.energy;
  const size_t name_width = std::max(style.width, figures_width + 28) - figures_width;
  std::vector<Row> rows{heading(title, columns)};
  for (const WorkSummary& work : shown) {
    // A range is known by those around it, unless that would crowd out its own name.
    const bool with_path = work.host_time_s && work.full_name.size() <= name_width;
    rows.push_back(
        row_of(work, shortened(with_path ? work.full_name : work.name, name_width), columns, style));
  }
  std::string text = "\n" + table(rows, "l" + std::string(rows.front().size() - 1, 'r'), kIndent);
  if (columns.groups) {
    text +=
        paragraph("* The mean of a group of kernels that the counters could not tell apart.", kIndent, style);
  }
  if (all.size() > shown.size()) {
    text += paragraph(format("{} more are in the JSON and HTML reports.", all.size() - shown.size()), kIndent,
                      style);
  }
  return text;
}

}  // namespace

std::string work_text(const Summary& summary, const TextStyle& style) {
  return work_table(summary.kernels, "kernel", style) + work_table(summary.ranges, "range", style);
}

}  // namespace gpuscope
