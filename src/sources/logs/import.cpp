#include "sources/logs/import.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "sources/logs/cells.h"
#include "sources/logs/log_parser.h"
#include "util/files.h"
#include "util/text.h"

namespace gpuscope {
namespace {

constexpr size_t kBlock = 256 << 10;
constexpr size_t kPreviewLines = 400;
constexpr int64_t kMostLinesBeforeReading = 100'000;

Preview preview_of(Lines lines) {
  Preview preview;
  lines.close();
  while (const std::optional<Line> line = preview.size() < kPreviewLines ? lines.next() : std::nullopt)
    preview.emplace_back(line->text);
  return preview;
}

std::unique_ptr<LogParser> choose_parser(const Preview& preview, LogKind kind, const LogOptions& options) {
  if (preview.empty()) throw Error("it is empty");
  for (const auto& [magic, what] : {std::pair("SQLite format 3", "a recording; `gpuscope report` reads it"),
                                    std::pair("\x1f\x8b", "compressed; pipe it through zcat and give -"),
                                    std::pair("PK\x03\x04", "a workbook or an archive; save it as CSV")}) {
    if (preview.front().starts_with(magic)) throw Error(format("it is {}", what));
  }
  std::unique_ptr<LogParser> parser;
  if (kind == LogKind::any && options.power_column.empty()) {
    parser = tegrastats_parser(preview, options);
    if (!parser) parser = gpu_table_parser(preview, options);
  }
  return parser ? std::move(parser) : meter_parser(options);
}

// A log's many minor fields would take most of the time and space, so a long one keeps their means.
int gauge_stride(int64_t bytes) {
  int stride = bytes == 0 ? 8 : 1;
  while (stride < 256 && stride * (int64_t{2} << 20) < bytes) stride *= 2;
  return stride;
}

}  // namespace

LogInput open_log(const std::string& path) {
  const auto file = std::make_shared<Descriptor>(path == "-" ? dup(STDIN_FILENO)
                                                             : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status {};
  if (!*file || fstat(file->get(), &status) != 0) throw Error(errno_text());
  const auto read_block = [file, block = std::string(kBlock, '\0')]() mutable {
    const ssize_t size = read(file->get(), block.data(), block.size());
    if (size < 0) throw Error(errno_text());
    return std::string_view(block.data(), size);
  };
  return {read_block, S_ISREG(status.st_mode) ? status.st_size : 0};
}

ImportResult import_log(const LogInput& input, LogKind kind, const LogOptions& options,
                        const std::function<void(Batch&)>& deliver) {
  Lines lines;
  bool more = true;
  const auto feed = [&] {
    const std::string_view bytes = input.read();
    more = !bytes.empty();
    more ? lines.feed(bytes) : lines.close();
  };
  while (more && lines.unread().size() < kBlock) feed();
  const std::unique_ptr<LogParser> parser = choose_parser(preview_of(lines), kind, options);
  LogSink sink(RowClock(options, parser->periodic()), gauge_stride(input.size), deliver);

  ImportResult result{parser->name()};
  int64_t unreadable_rows = 0;
  for (;; feed()) {
    while (const std::optional<Line> line = lines.next()) {
      ++result.lines;
      if (parser->parse(*line, sink)) continue;
      if (is_digit(trim(line->text)[0]) && separator_of(line->text) != ' ') ++unreadable_rows;
      if (result.skipped++ == 0)
        result.first_skipped = format("line {}: {}", line->number, shortened(trim(line->text), 60));
    }
    if (!more || (sink.empty() && result.lines > kMostLinesBeforeReading)) break;
  }
  if (sink.empty()) throw Error(parser->why_empty());
  if (unreadable_rows > result.lines - result.skipped) {
    throw Error(
        format("most of its rows do not fit the others' columns or numbers, first {}", result.first_skipped));
  }
  if (result.skipped > 0) sink.batch().add(Loss{"skipped_lines", result.skipped});
  sink.batch().add(Note{kNoDevice, NoteKind::info, "log_format", result.format});
  sink.finish();
  return result;
}

}  // namespace gpuscope
