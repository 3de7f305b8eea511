#pragma once

#include <string>
#include <vector>

#include "recording/sqlite.h"
#include "samples/batch.h"

namespace gpuscope {

/// Gives back a recording's batches in order, in flat memory.
class RecordingReader {
 public:
  /// Throws Error if the file is missing, is no recording, or is from a newer gpuscope.
  explicit RecordingReader(const std::string& path);

  /// Replaces `batch` with the next one; false at the end. Damage part-way ends the recording there,
  /// with a `recording_damaged` loss.
  bool next(Batch& batch);
  /// How much has been read, 0 to 1.
  double progress() const;

 private:
  struct Cursor {
    sql::Statement rows;
    bool has_row = false;
  };

  void read(Batch& batch);

  sql::Database database_;
  std::vector<Cursor> cursors_;  // One for each list of a Batch, then one for the batches.
  int64_t current_ = 0;
  int64_t last_ = 0;
};

}  // namespace gpuscope
