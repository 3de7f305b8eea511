#include "recording/sqlite.h"

#include <sqlite3.h>

#include "util/error.h"
#include "util/text.h"

namespace gpuscope::sql {
namespace {

[[noreturn]] void fail(sqlite3* database, std::string_view reason) {
  throw Error(format("{}: {}", sqlite3_db_filename(database, "main"), reason));
}

void check(sqlite3* database, int code) {
  if (code != SQLITE_OK) fail(database, sqlite3_errmsg(database));
}

}  // namespace

Statement::Statement(sqlite3* database, const std::string& text) : statement_(nullptr, sqlite3_finalize) {
  sqlite3_stmt* statement = nullptr;
  check(database, sqlite3_prepare_v2(database, text.c_str(), -1, &statement, nullptr));
  statement_.reset(statement);
}

bool Statement::step() {
  const int code = sqlite3_step(statement_.get());
  if (code != SQLITE_ROW && code != SQLITE_DONE) check(sqlite3_db_handle(statement_.get()), code);
  return code == SQLITE_ROW;
}

void Statement::run() {
  step();
  sqlite3_reset(statement_.get());
}

void Statement::bind_integer(int index, int64_t value) { sqlite3_bind_int64(statement_.get(), index, value); }
void Statement::bind_real(int index, double value) { sqlite3_bind_double(statement_.get(), index, value); }
void Statement::bind_null(int index) { sqlite3_bind_null(statement_.get(), index); }

void Statement::bind_text(int index, std::string_view text) {
  sqlite3_bind_text64(statement_.get(), index, text.data(), text.size(), SQLITE_STATIC, SQLITE_UTF8);
}

void Statement::bind_blob(int index, std::string_view bytes) {
  sqlite3_bind_blob64(statement_.get(), index, bytes.data(), bytes.size(), SQLITE_STATIC);
}

int64_t Statement::integer(int column) const { return sqlite3_column_int64(statement_.get(), column); }
double Statement::real(int column) const { return sqlite3_column_double(statement_.get(), column); }
bool Statement::is_null(int column) const {
  return sqlite3_column_type(statement_.get(), column) == SQLITE_NULL;
}

std::string_view Statement::bytes(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_.get(), column));
  return {data, static_cast<size_t>(sqlite3_column_bytes(statement_.get(), column))};
}

void Statement::reject(int column) const {
  fail(
      sqlite3_db_handle(statement_.get()),
      format("unknown {} '{}'", sqlite3_column_name(statement_.get(), column), shortened(bytes(column), 40)));
}

Database::Database(const std::string& path) : database_(nullptr, sqlite3_close_v2) {
  // Read-write even to read: a writer that was killed leaves a journal to roll back. SQLite falls back to
  // read-only by itself. The "./" keeps it from taking a name for a URI or for ":memory:".
  sqlite3* database = nullptr;
  const int code = sqlite3_open_v2((path.starts_with('/') ? path : "./" + path).c_str(), &database,
                                   SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
  database_.reset(database);
  if (code != SQLITE_OK) throw Error(format("{}: {}", path, sqlite3_errstr(code)));
  sqlite3_db_config(database, SQLITE_DBCONFIG_ENABLE_VIEW, 0, nullptr);  // A crafted view could run for ever.
}

void Database::execute(const std::string& text) {
  check(database_.get(), sqlite3_exec(database_.get(), text.c_str(), nullptr, nullptr, nullptr));
}

bool Database::try_commit() {
  const int code = sqlite3_exec(database_.get(), "COMMIT", nullptr, nullptr, nullptr);
  if (code != SQLITE_BUSY) check(database_.get(), code);
  return code == SQLITE_OK;
}

void Database::wait_for_locks(int milliseconds) { sqlite3_busy_timeout(database_.get(), milliseconds); }

int64_t Database::query_integer(const std::string& text) {
  Statement statement = prepare(text);
  return statement.step() ? statement.integer(0) : 0;
}

}  // namespace gpuscope::sql
