#pragma once

#include <functional>

#include "samples/batch.h"
#include "sources/logs/log_options.h"

namespace gpuscope {

struct LogInput {
  std::function<std::string_view()> read;  ///< The next bytes; none at the end.
  int64_t size = 0;                        ///< 0 if unknown.
};

/// A file, or stdin for "-". Throws Error if it cannot be read.
LogInput open_log(const std::string& path);

struct ImportResult {
  std::string format;
  int64_t lines = 0;
  int64_t skipped = 0;
  std::string first_skipped;  ///< Its number and text.
};

enum class LogKind { any, meter };

/// Detects a log's format and gives it as a recording's batches, in flat memory. `deliver` may take from
/// the batch. Throws Error with the cause, and the option to give, if the log is unknown or ambiguous.
ImportResult import_log(const LogInput& input, LogKind kind, const LogOptions& options,
                        const std::function<void(Batch&)>& deliver);

}  // namespace gpuscope
