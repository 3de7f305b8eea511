#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <cmath>

#include "sources/logs/cells.h"
#include "sources/logs/row_clock.h"
#include "util/text.h"

namespace gpuscope {
namespace {

std::vector<std::string> lines_of(std::string_view bytes, size_t block) {
  Lines lines;
  std::vector<std::string> all;
  for (size_t at = 0; at < bytes.size() + block; at += block) {
    at < bytes.size() ? lines.feed(bytes.substr(at, block)) : lines.close();
    while (const std::optional<Line> line = lines.next())
      all.push_back(format("{}:{}", line->number, line->text));
  }
  return all;
}

RC_GTEST_PROP(LogLines, AreTheSameInAnyEncodingAndBlockSize, ()) {
  const auto text = *rc::gen::container<std::string>(rc::gen::element('a', '1', ' ', '\n', '\r'));
  std::string utf16 = "\xff\xfe";
  for (const char c : text) utf16 += {c, '\0'};
  const auto block = *rc::gen::inRange<size_t>(1, 9);
  RC_ASSERT(lines_of(text, block) == lines_of(text, 1000));
  RC_ASSERT(lines_of(utf16, block) == lines_of(text, 1000));
}

RC_GTEST_PROP(LogNumbers, AreTheSameInEveryLocale, ()) {
  const auto [between, mark] = *rc::gen::element<std::pair<std::string, char>>(
      std::pair("", '.'), std::pair("", ','), std::pair(",", '.'), std::pair(".", ','),
      std::pair("\xc2\xa0", ','));
  const int thousands = *rc::gen::inRange(1, 1000), units = *rc::gen::inRange(0, 1000);
  const int cents = *rc::gen::inRange(0, 100);
  const std::string cell = format("{}{}{:03}{}{:02} mW", thousands, between, units, mark, cents);
  const Quantity read = NumberReader("").read(cell, ';').value_or(Quantity{});
  RC_ASSERT(std::abs(read.value - (1000 * thousands + units + cents / 100.0)) < 1e-6);
  RC_ASSERT(read.unit == "mW");
}

RC_GTEST_PROP(RowTimes, RecoverASteadyPaceFromWholeSeconds, ()) {
  const auto arbitrary = [](int least, int most) {
    return *rc::gen::resize(100, rc::gen::inRange(least, most));
  };
  const Nanos period = arbitrary(20, 3000) * kMillisecond, phase = arbitrary(0, 1000) * kMillisecond;
  std::vector<Nanos> stamps(arbitrary(300, 600));
  for (size_t row = 0; row < stamps.size(); ++row)
    stamps[row] = (phase + period * static_cast<Nanos>(row)) / kSecond * kSecond;
  const std::vector<Nanos> times = RowClock({}, true).place(stamps);
  for (size_t row = 0; row < times.size(); ++row)
    RC_ASSERT(std::abs(times[row] - phase - period * static_cast<Nanos>(row)) <= kSecond * 2 / 3);
  const Nanos span = period * static_cast<Nanos>(times.size() - 1);
  RC_ASSERT(std::abs(times.back() - times.front() - span) < span / 100);
}

RC_GTEST_PROP(RowTimes, RiseWhateverTheStampsDo, (const std::vector<int8_t>& jumps)) {
  std::vector<Nanos> stamps{0, kSecond, 2 * kSecond};
  RowClock clock({}, true);
  Nanos last = clock.place(stamps).back();
  for (const int8_t jump : jumps) stamps.push_back(stamps.back() + jump / 16 * kSecond);
  for (const Nanos time : clock.place(stamps)) {
    RC_ASSERT(time > last);
    last = time;
  }
}

}  // namespace
}  // namespace gpuscope
