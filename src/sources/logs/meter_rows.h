#pragma once

#include "sources/logs/cells.h"
#include "sources/logs/meter_columns.h"
#include "sources/logs/stamps.h"

namespace gpuscope {

struct MeterRow {
  std::optional<Stamp> stamp;
  double watts = 0;
};

/// Reads a power meter's lines, from a log or as they arrive: a table under a header, rows of alternating
/// keys and values, or bare numbers.
class MeterRows {
 public:
  /// A `live` meter's stamps are not read, since its lines are timed as they arrive.
  MeterRows(const LogOptions& options, bool live);

  /// Takes a line if it is a header, or a header's second line of units.
  bool read_header(std::string_view line);
  /// Throws Error if it is a reading, but an ambiguous one.
  std::optional<MeterRow> read_row(const Line& line);
  /// What to tell the user if no line was a reading.
  const std::string& problem() const { return problem_; }

 private:
  struct Layout {
    char separator = 0;
    Cells names;
    std::vector<Heading> headings;
    bool keyed = false;   ///< Each row repeats the names.
    bool headed = false;  ///< False if it was made up for rows with no header.
  };

  void infer_layout(std::string_view line);
  std::vector<size_t> find(Measure measure) const;
  std::optional<size_t> named(const std::string& column) const;
  std::optional<Cells> cells_of(const Line& line);
  Maybe value(const Cells& cells, size_t column, Heading heading);
  Maybe watts(const Cells& cells);
  std::optional<Stamp> stamp(const Cells& cells, size_t column);

  LogOptions options_;
  bool live_;
  Layout layout_;
  bool has_read_ = false;
  size_t unknown_headings_ = 0;  // In the last line of words that named no reading.
  std::string problem_;
  NumberReader numbers_;
  StampReader stamps_;
  CutDetector cuts_;
};

}  // namespace gpuscope
