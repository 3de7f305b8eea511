#pragma once

#include "sources/logs/cells.h"
#include "sources/logs/gpu_columns.h"
#include "sources/logs/stamps.h"

namespace gpuscope {

/// One GPU at one moment.
struct GpuRow {
  std::optional<Stamp> stamp;
  std::string entity;  ///< DCGM's kind of device, if that is not a whole GPU: "GPU-I".
  std::array<std::string, kFields> texts;
  std::array<Maybe, kFields> numbers;
  Activity shares;
  std::vector<std::pair<const char*, double>> gauges;

  const std::string& text(Field field) const { return texts[static_cast<size_t>(field)]; }
  Maybe number(Field field) const { return numbers[static_cast<size_t>(field)]; }
};

/// Reads the lines of a table from nvidia-smi or dcgmi. It goes by the latest header.
class GpuRows {
 public:
  explicit GpuRows(const LogOptions& options);

  /// Takes a line if it is a header, or a header's second line of units.
  bool read_header(std::string_view line);
  std::optional<GpuRow> read_row(const Line& line);

  /// Known after the first header.
  std::optional<Dialect> dialect() const { return dialect_; }
  int headers() const { return headers_; }
  bool has(Field field) const;

 private:
  bool adopt(const Cells& names, Dialect dialect);
  bool read_cell(const GpuColumn& column, const std::string& cell, GpuRow& row);

  std::optional<Dialect> dialect_;
  char separator_ = 0;  // Unknown for columns that the user gave.
  size_t width_ = 0;
  int headers_ = 0;
  std::vector<std::pair<size_t, const GpuColumn*>> columns_;
  NumberReader numbers_;
  StampReader stamps_;
  CutDetector cuts_;
};

}  // namespace gpuscope
