#include "sources/counters/protocol.h"

#include <charconv>

#include "util/text.h"

namespace gpuscope {
namespace {

using Words = std::vector<std::string_view>;

template <class Integer>
bool read_integer(std::string_view word, Integer& value) {
  const auto [end, error] = std::from_chars(word.begin(), word.end(), value);
  return error == std::errc() && end == word.end();
}

void decode_activity(const Words& words, Batch& batch) {
  ActivityReading reading{.source = ActivitySource::counters};
  if (words.size() != 4 + kCount<Share> || !read_integer(words[1], reading.device) ||
      !read_integer(words[2], reading.start) || !read_integer(words[3], reading.end)) {
    return;
  }
  for (size_t i = 0; i < kCount<Share>; ++i) {
    if (words[4 + i] != "-") reading.shares.values[i] = parse_number(words[4 + i]);
  }
  batch.add(reading);
}

void decode_note(const Words& words, std::string_view line, Batch& batch) {
  int device = 0;
  if (words.size() < 5 || !read_integer(words[1], device)) return;
  if (const std::optional<NoteKind> kind = from_name<NoteKind>(words[2])) {
    batch.add(Note{device, *kind, std::string(words[3]), std::string(words[4].begin(), line.end())});
  }
}

}  // namespace

std::string encode_reply(const Batch& batch) {
  std::string text;
  for (const ActivityReading& reading : batch.all<ActivityReading>()) {
    text += format("activity {} {} {}", reading.device, reading.start, reading.end);
    for (const Maybe& share : reading.shares.values) text += share ? format(" {:.5g}", *share) : " -";
    text += '\n';
  }
  for (const Note& note : batch.all<Note>()) {
    text += format("note {} {} {} {}\n", note.device, name_of(note.kind), note.key, printable(note.text));
  }
  for (const Loss& loss : batch.all<Loss>()) text += format("loss {} {}\n", loss.name, loss.count);
  return text + (batch.mark == kNever ? "end\n" : format("mark {}\n", batch.mark));
}

bool decode_reply_line(std::string_view line, Batch& batch) {
  const Words words = split(line, ' ');
  if (line == "end") {
    batch.mark = kNever;
    return true;
  }
  if (words.size() < 2) return false;
  if (words[0] == "activity") decode_activity(words, batch);
  if (words[0] == "note") decode_note(words, line, batch);
  if (int64_t count = 0; words[0] == "loss" && words.size() == 3 && read_integer(words[2], count)) {
    batch.add(Loss{std::string(words[1]), count});
  }
  return words[0] == "mark" && read_integer(words[1], batch.mark);
}

void explain_missing_shares(int device, const std::string& reason, Batch& batch) {
  for (const Share share : every<Share>()) {
    if (share == Share::busy) continue;
    batch.add(Note{device, NoteKind::absent, format("activity.{}", name_of(share)), reason});
  }
}

}  // namespace gpuscope
