#include "recording/writer.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <filesystem>
#include <fstream>
#include <span>

#include "recording/operation_codec.h"
#include "recording/schema.h"
#include "util/files.h"
#include "util/text.h"

namespace gpuscope {
namespace {

namespace fs = std::filesystem;

constexpr Nanos kCommitPeriod = 400 * kMillisecond;

// Rows that one statement inserts, where there are that many. It halves the time that an import takes.
constexpr size_t kBulkRows = 64;

// Every row's first column is parameter 1, the batch.
std::string insert_text(const char* table, size_t columns, size_t rows) {
  const std::string row = format("(?1,{})", join(std::vector<std::string>(columns - 1, "?"), ","));
  return format("INSERT INTO {} VALUES{}", table, join(std::vector<std::string>(rows, row), ","));
}

template <class T>
void insert(sql::Statement& statement, std::span<const T> samples) {
  int index = 1;
  for (const T& sample : samples)
    T::columns(sample, [&](const char*, const auto& field) { statement.bind(++index, field); });
  statement.run();
}

}  // namespace

RecordingWriter::RecordingWriter(std::string path) : path_(std::move(path)) {
  struct stat existing {};
  if (path_ != "-" && stat(path_.c_str(), &existing) == 0 && !S_ISREG(existing.st_mode)) {
    throw Error(format("cannot record to {}: it is not a regular file", path_));
  }
  std::string draft =
      (path_ == "-" ? (fs::temp_directory_path() / "gpuscope").string() : path_) + ".part-XXXXXX";
  if (!Descriptor(mkostemp(draft.data(), O_CLOEXEC)))
    throw Error(format("cannot write {}: {}", path_, errno_text()));
  draft_ = draft;
  try {
    open(draft_);
  } catch (const Error&) {
    unlink(draft_.c_str());
    throw;
  }
}

RecordingWriter::~RecordingWriter() {
  inserts_.clear();
  database_.reset();
  if (!draft_.empty()) unlink(draft_.c_str());
}

void RecordingWriter::open(const std::string& path) {
  // A rollback journal, since WAL does not work on NFS.
  database_.emplace(path);
  database_->wait_for_locks(2000);
  database_->execute(
      format("PRAGMA synchronous=NORMAL; PRAGMA cache_size=-512; BEGIN IMMEDIATE;"
             "PRAGMA application_id={}; PRAGMA user_version={};",
             kRecordingId, kRecordingVersion));
  database_->wait_for_locks(0);
  const auto add_table = [&](const char* table, const std::vector<std::string>& columns) {
    database_->execute(format("CREATE TABLE IF NOT EXISTS {}({})", table, join(columns, ", ")));
    inserts_.push_back({database_->prepare(insert_text(table, columns.size(), 1)), std::nullopt});
  };
  Batch().for_each_list(
      [&]<class T>(const std::vector<T>&) { add_table(table_name<T>(), column_list<T>(true)); });
  add_table("batches", {"batch INTEGER PRIMARY KEY", "mark_ns INTEGER"});
}

template <class T>
void RecordingWriter::write_list(Inserts& inserts, const std::vector<T>& samples) {
  inserts.one.bind(1, batches_);
  if constexpr (std::is_same_v<T, Operation>) {
    const std::string packed = pack_operations(samples);
    inserts.one.bind(2, samples.size());
    inserts.one.bind_blob(3, packed);
    inserts.one.run();
  } else {
    std::span<const T> rest(samples);
    for (; rest.size() >= kBulkRows; rest = rest.subspan(kBulkRows)) {
      if (!inserts.bulk)
        inserts.bulk = database_->prepare(insert_text(T::kTable, column_list<T>(false).size(), kBulkRows));
      inserts.bulk->bind(1, batches_);
      insert(*inserts.bulk, rest.first(kBulkRows));
    }
    for (size_t row = 0; row < rest.size(); ++row) insert(inserts.one, rest.subspan(row, 1));
  }
}

void RecordingWriter::write(const Batch& batch) {
  ++batches_;
  auto inserts = inserts_.begin();
  batch.for_each_list([&](const auto& samples) {
    if (!samples.empty()) write_list(*inserts, samples);
    ++inserts;
  });
  inserts->one.bind(1, batches_);
  inserts->one.bind(2, batch.mark);
  inserts->one.run();
  if (draft_.empty() && now() - committed_ >= kCommitPeriod && database_->try_commit()) {
    database_->execute("BEGIN");
    committed_ = now();
  }
}

void RecordingWriter::commit_and_close() {
  inserts_.clear();
  database_->wait_for_locks(30'000);
  if (!database_->try_commit()) throw Error(format("{}: another program keeps it locked", path_));
  database_.reset();
}

void RecordingWriter::rename_draft() {
  std::error_code ignored;  // Usually there is nothing to move.
  const bool replacing = fs::exists(path_, ignored);
  if (replacing) {
    if (rename(path_.c_str(), (path_ + ".old").c_str()) != 0) {
      throw Error(format("cannot keep {0} as {0}.old: {1}", path_, errno_text()));
    }
    fs::remove(path_ + ".old-journal", ignored);
    fs::rename(path_ + "-journal", path_ + ".old-journal", ignored);
  }
  fs::remove(path_ + "-journal", ignored);  // It would be rolled back into the new file.
  if (rename(draft_.c_str(), path_.c_str()) != 0)
    throw Error(format("cannot write {}: {}", path_, errno_text()));
  draft_.clear();
}

void RecordingWriter::publish() {
  if (path_ == "-" || draft_.empty()) return;
  commit_and_close();  // SQLite names its journal after the path that it opened.
  rename_draft();
  open(path_);
}

void RecordingWriter::close() {
  commit_and_close();
  if (path_ != "-") {
    if (!draft_.empty()) rename_draft();
    return;
  }
  std::ifstream draft(draft_, std::ios::binary);
  std::string block(1 << 16, '\0');
  while (const size_t size = draft.rdbuf()->sgetn(block.data(), block.size())) {
    if (!write_all(STDOUT_FILENO, {block.data(), size}))
      throw Error("cannot write to stdout: " + errno_text());
  }
}

}  // namespace gpuscope
