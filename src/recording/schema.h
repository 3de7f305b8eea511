#pragma once

#include <string>
#include <vector>

#include "samples/batch.h"

namespace gpuscope {

/// SQLite's `application_id` for a recording: "GPUS".
constexpr int64_t kRecordingId = 0x47505553;
/// SQLite's `user_version`. Raise it with any change to a table, and keep older versions readable.
constexpr int64_t kRecordingVersion = 1;

template <class T>
constexpr const char* table_name() {
  if constexpr (std::is_same_v<T, Operation>) {
    return "operations";
  } else {
    return T::kTable;
  }
}

template <class T>
constexpr const char* column_type() {
  if constexpr (std::is_enum_v<T> || std::is_same_v<T, std::string>) {
    return "TEXT";
  } else if constexpr (std::is_arithmetic_v<T>) {
    return std::is_integral_v<T> ? "INTEGER" : "REAL";
  } else {
    return column_type<typename T::value_type>();
  }
}

/// A table's quoted column names, each followed by its type if `typed`. Every table starts with `batch`.
template <class T>
std::vector<std::string> column_list(bool typed) {
  std::vector<std::string> list;
  const auto add = [&](const std::string& name, const std::string& type) {
    list.push_back('`' + name + '`' + (typed ? ' ' + type : ""));
  };
  add("batch", "INTEGER");
  if constexpr (std::is_same_v<T, Operation>) {
    add("count", "INTEGER");
    add("packed", "BLOB");
  } else {
    T sample;
    T::columns(sample, [&]<class Field>(const char* name, Field&) { add(name, column_type<Field>()); });
  }
  return list;
}

}  // namespace gpuscope
