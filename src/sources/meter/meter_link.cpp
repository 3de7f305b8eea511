#include "sources/meter/meter_link.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "util/text.h"

namespace gpuscope {
namespace {

// So that a source which never pauses cannot hold up a poll.
constexpr int kMostBlocksAtOnce = 256;

// The units of the kernel's hwmon and iio interfaces.
std::string unit_by_name(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  if (!name.ends_with("_input") && !name.ends_with("_average") && !name.ends_with("_now")) return "";
  if (name.starts_with("power")) return "uW";
  if (name == "current_now") return "uA";
  if (name.starts_with("in_power")) return "mW";
  return name.starts_with("curr") || name.starts_with("in_current") ? "mA" : "";
}

}  // namespace

MeterLink::MeterLink(std::string path)
    : path_(std::move(path)), file_(open(path_.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)) {
  struct stat status {};
  if (!file_ || fstat(file_.get(), &status) != 0)
    throw UsageError(format("cannot read the meter {}: {}", path_, errno_text()));
  if (S_ISDIR(status.st_mode))
    throw UsageError(format("the meter {} is a folder; name its file of power or current", path_));
  regular_ = S_ISREG(status.st_mode);
  mid_line_ = S_ISCHR(status.st_mode);
}

void MeterLink::read_stream(Readings& readings, MeterRows& rows) {
  std::array<char, 65536> block;
  ssize_t size = 0;
  for (int blocks = 0;
       blocks < kMostBlocksAtOnce && (size = ::read(file_.get(), block.data(), block.size())) > 0; ++blocks) {
    lines_.feed({block.data(), static_cast<size_t>(size)});
    while (const std::optional<Line> line = lines_.next()) {
      const bool header = rows.read_header(line->text);
      if (std::exchange(mid_line_, false) || header) continue;
      const std::optional<MeterRow> row = rows.read_row(*line);
      row ? readings.watts.push_back(row->watts) : void(++readings.skipped);
    }
  }
}

MeterLink::Readings MeterLink::read(const LogOptions& options) {
  const std::lock_guard lock(mutex_);
  if (!rows_) {
    LogOptions known = options;
    if (known.unit.empty()) known.unit = unit_by_name(path_);
    rows_.emplace(known, true);
  }
  Readings readings;
  try {
    // Opened anew each time, since a program that keeps such a file may replace it.
    std::array<char, 64> start{};
    const ssize_t size = regular_ ? ::read(Descriptor(open(path_.c_str(), O_RDONLY | O_CLOEXEC)).get(),
                                           start.data(), start.size())
                                  : 0;
    const std::string_view value = trim({start.data(), static_cast<size_t>(std::max<ssize_t>(size, 0))});
    const bool one_line = size < std::ssize(start) && value.find_first_of("\r\n") == std::string_view::npos;
    if (regular_ && one_line) {
      if (const std::optional<MeterRow> row = rows_->read_row({value})) readings = {{row->watts}, true};
    } else {
      read_stream(readings, *rows_);
    }
    readings.problem = readings.skipped > 0 ? rows_->problem() : "";
  } catch (const Error& error) {
    readings.problem = error.what();
  }
  return readings;
}

}  // namespace gpuscope
