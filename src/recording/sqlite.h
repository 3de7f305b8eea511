#pragma once

// A thin owner of SQLite's handles. Failures throw Error, naming the file.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>

#include "util/enum_names.h"

struct sqlite3;
struct sqlite3_stmt;

namespace gpuscope::sql {

class Statement {
 public:
  Statement(sqlite3* database, const std::string& text);

  /// Whether there is another row.
  bool step();
  /// Runs a statement that gives no rows, and readies it for the next use.
  void run();

  void bind_blob(int index, std::string_view bytes);
  /// Text must outlive the next step. Indices count from 1.
  template <class T>
  void bind(int index, const T& value) {
    if constexpr (std::is_enum_v<T>) {
      bind_text(index, name_of(value));
    } else if constexpr (std::is_integral_v<T>) {
      bind_integer(index, value);
    } else if constexpr (std::is_floating_point_v<T>) {
      bind_real(index, value);
    } else if constexpr (std::is_same_v<T, std::string>) {
      bind_text(index, value);
    } else if (value) {
      bind(index, *value);
    } else {
      bind_null(index);
    }
  }

  int64_t integer(int column) const;
  std::string_view bytes(int column) const;
  /// Columns count from 0.
  template <class T>
  void read(int column, T& value) const {
    if constexpr (std::is_enum_v<T>) {
      const std::optional<T> known = from_name<T>(bytes(column));
      if (!known) reject(column);
      value = *known;
    } else if constexpr (std::is_integral_v<T>) {
      value = static_cast<T>(integer(column));
    } else if constexpr (std::is_floating_point_v<T>) {
      value = real(column);
    } else if constexpr (std::is_same_v<T, std::string>) {
      value = bytes(column);
    } else if (!is_null(column)) {
      read(column, value.emplace());
    }
  }

 private:
  void bind_integer(int index, int64_t value);
  void bind_real(int index, double value);
  void bind_text(int index, std::string_view text);
  void bind_null(int index);
  double real(int column) const;
  bool is_null(int column) const;
  [[noreturn]] void reject(int column) const;

  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_;
};

class Database {
 public:
  /// Opens a file that exists.
  explicit Database(const std::string& path);

  void execute(const std::string& text);
  /// False if a reader holds the file: the transaction then stays open, to be committed later.
  bool try_commit();
  void wait_for_locks(int milliseconds);
  Statement prepare(const std::string& text) { return {database_.get(), text}; }
  int64_t query_integer(const std::string& text);

 private:
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> database_;
};

}  // namespace gpuscope::sql
