#pragma once

#include <optional>
#include <string>
#include <vector>

#include "recording/sqlite.h"
#include "samples/batch.h"

namespace gpuscope {

/// Writes a recording, readable by its owner only. Failures throw Error.
///
/// It starts as a draft beside `path`, which is removed unless publish() or close() is reached. A file
/// already at `path` is then kept as PATH.old. With "-", close() copies the recording to stdout.
class RecordingWriter {
 public:
  explicit RecordingWriter(std::string path);
  RecordingWriter(const RecordingWriter&) = delete;
  RecordingWriter& operator=(const RecordingWriter&) = delete;
  ~RecordingWriter();

  /// Once published, commits at least twice a second.
  void write(const Batch& batch);
  /// Gives the draft its real name. Writing can go on.
  void publish();
  void close();

 private:
  struct Inserts {
    sql::Statement one;
    std::optional<sql::Statement> bulk;
  };

  template <class T>
  void write_list(Inserts& inserts, const std::vector<T>& samples);
  void open(const std::string& path);
  void commit_and_close();
  void rename_draft();

  std::string path_;
  std::string draft_;
  std::optional<sql::Database> database_;
  std::vector<Inserts> inserts_;  // One for each list of a Batch, then one for the batch itself.
  int64_t batches_ = 0;
  Nanos committed_ = 0;
};

}  // namespace gpuscope
