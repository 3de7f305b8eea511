#pragma once

#include <memory>

#include "sources/logs/lines.h"
#include "sources/logs/log_sink.h"

namespace gpuscope {

/// One log format. It turns lines into samples in a LogSink.
class LogParser {
 public:
  virtual ~LogParser() = default;

  /// False for a line that is neither a reading nor a header. Throws Error if the log is ambiguous.
  virtual bool parse(const Line& line, LogSink& sink) = 0;
  /// For people: "tegrastats".
  virtual std::string name() const = 0;
  /// Whether the tool prints at a steady pace.
  virtual bool periodic() const { return true; }
  /// For a log in which no line was a reading.
  virtual std::string why_empty() const { return "it has no readings"; }
};

/// A log's first lines.
using Preview = std::vector<std::string>;

// Each of these gives a parser if the log is in its format.
std::unique_ptr<LogParser> tegrastats_parser(const Preview& preview, const LogOptions& options);
std::unique_ptr<LogParser> gpu_table_parser(const Preview& preview, const LogOptions& options);
/// Takes any log, so it is the last resort.
std::unique_ptr<LogParser> meter_parser(const LogOptions& options);

}  // namespace gpuscope
