#include "recording/reader.h"

#include <sys/stat.h>

#include <algorithm>

#include "recording/operation_codec.h"
#include "recording/schema.h"
#include "util/files.h"
#include "util/text.h"

namespace gpuscope {
namespace {

// Differences of times up to this, which is 2096 as Unix time, cannot overflow.
constexpr Nanos kFarthestTime = 4'000'000'000 * kSecond;
constexpr Nanos kLongestPeriod = 10'000'000 * kSecond;

sql::Database open_recording(const std::string& path) {
  struct stat file {};
  if (stat(path.c_str(), &file) != 0 || access(path.c_str(), R_OK) != 0) {
    throw Error(format("cannot read {}: {}", path, errno_text()));
  }
  const std::string not_ours =
      format("{} is not a gpuscope recording; for another tool's log, use `gpuscope import`", path);
  if (!S_ISREG(file.st_mode)) throw Error(not_ours);
  sql::Database database(path);
  database.wait_for_locks(5000);
  int64_t id = 0;
  try {
    database.execute("BEGIN");  // One consistent view, even of a recording that is still being written.
    id = database.query_integer("PRAGMA application_id");
  } catch (const Error& error) {
    if (!std::string_view(error.what()).ends_with("not a database")) {
      throw Error(format("{}; the recording is damaged or cut short", error.what()));
    }
  }
  if (id != kRecordingId) throw Error(not_ours);
  if (const int64_t version = database.query_integer("PRAGMA user_version"); version > kRecordingVersion) {
    throw Error(format("{} has recording format {}, and this gpuscope reads up to {}: upgrade gpuscope", path,
                       version, kRecordingVersion));
  }
  return database;
}

template <class T>
void read_row(const sql::Statement& row, std::vector<T>& samples) {
  T sample;
  int column = 0;
  T::columns(sample, [&]<class Field>(std::string_view name, Field& field) {
    row.read(++column, field);
    if constexpr (std::is_same_v<Field, Nanos>) {
      const Nanos most = name == "period_ns" ? kLongestPeriod : kFarthestTime;
      if (name.ends_with("_ns") && (field < -most || field > most)) throw Error("a time is impossible");
    }
  });
  samples.push_back(std::move(sample));
}

void read_row(const sql::Statement& row, std::vector<Operation>& operations) {
  unpack_operations(row.bytes(2), operations);
}

}  // namespace

RecordingReader::RecordingReader(const std::string& path) : database_(open_recording(path)) {
  const auto add_cursor = [&](const char* table, const std::string& columns) {
    cursors_.push_back({database_.prepare(format("SELECT {} FROM {} ORDER BY rowid", columns, table))});
    cursors_.back().has_row = cursors_.back().rows.step();
  };
  try {
    Batch().for_each_list([&]<class T>(const std::vector<T>&) {
      add_cursor(table_name<T>(), join(column_list<T>(false), ","));
    });
    add_cursor("batches", "batch, mark_ns");
    last_ = database_.query_integer("SELECT max(batch) FROM batches");
  } catch (const Error& error) {
    throw Error(format("{}; the recording is damaged or cut short", error.what()));
  }
  if (!cursors_.front().has_row) throw Error(format("{} is an empty recording", path));
}

void RecordingReader::read(Batch& batch) {
  Cursor& batches = cursors_.back();
  current_ = batches.rows.integer(0);
  auto cursor = cursors_.begin();
  batch.for_each_list([&](auto& samples) {
    for (; cursor->has_row && cursor->rows.integer(0) <= current_; cursor->has_row = cursor->rows.step()) {
      read_row(cursor->rows, samples);
    }
    ++cursor;
  });
  batch.mark = std::clamp(batches.rows.integer(1), -kNever, kNever);
  batches.has_row = batches.rows.step();
}

bool RecordingReader::next(Batch& batch) {
  batch.clear();
  if (!cursors_.back().has_row) return false;
  try {
    read(batch);
  } catch (const Error&) {
    cursors_.back().has_row = false;
    batch.add(Loss{"recording_damaged"});
  }
  return true;
}

double RecordingReader::progress() const { return last_ > 0 ? static_cast<double>(current_) / last_ : 1; }

}  // namespace gpuscope
