#include "sources/logs/stamps.h"

#include <cmath>

#include "sources/logs/cells.h"
#include "util/error.h"
#include "util/text.h"

namespace gpuscope {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr Nanos kHour = 3600 * kSecond;
constexpr Nanos kDay = 24 * kHour;
// Up to the year 2096, so that sums of times cannot overflow.
constexpr double kLatest_s = 4e9;
// Three years: no log counts that far from its own start.
constexpr double kEarliestDate_s = 1e8;

std::optional<tm> parse(const std::string& text, const char* pattern) {
  tm fields{};
  const char* end = strptime(text.c_str(), pattern, &fields);
  if (end == nullptr || *end != '\0' || fields.tm_year < 0 || fields.tm_year > 195) return std::nullopt;
  return fields;
}

// "Z", "UTC", "+02:00" or "-0700".
std::optional<Nanos> zone_offset(std::string_view text) {
  if (text == "Z" || text == "UTC" || text == "GMT") return 0;
  const std::optional<tm> fields = parse(std::string(text), "%z");
  return fields ? std::optional(fields->tm_gmtoff * kSecond) : std::nullopt;
}

}  // namespace

std::optional<Stamp> numeric_stamp(double value, Maybe unit_s) {
  double unit = unit_s.value_or(1);
  // Clocks since 1970 show their unit by their size.
  while (!unit_s && value * unit > kLatest_s && unit > 2e-9) unit /= 1000;
  const double seconds = value * unit;
  if (std::abs(seconds) > kLatest_s || seconds < -kEarliestDate_s) return std::nullopt;
  return Stamp{std::llround(seconds * 1e6) * kMicrosecond, seconds > kEarliestDate_s};
}

std::optional<tm> StampReader::read_date(std::string_view text) {
  std::string date(text);
  const bool dotted = date.find('.') != npos;
  std::ranges::replace_if(
      date, [](char c) { return c == '/' || c == '.' || c == '-' || c == ','; }, ' ');
  date = trim(date);
  for (const char* pattern : {"%Y %m %d", "%d %b %Y", "%b %d %Y", "%a %b %d %Y", "%a %d %b %Y", "%d %b %y"}) {
    if (const std::optional<tm> fields = parse(date, pattern)) return fields;
  }
  const bool long_year = date.size() > 4 && is_digit(date[date.size() - 3]);
  const std::optional<tm> day_first = parse(date, long_year ? "%d %m %Y" : "%d %m %y");
  const std::optional<tm> month_first = parse(date, long_year ? "%m %d %Y" : "%m %d %y");
  if (!day_first || !month_first) {
    if (order_.empty() && (day_first || month_first)) order_ = day_first ? "dmy" : "mdy";
    return day_first ? day_first : month_first;
  }
  if (order_.empty() && !dotted && day_first->tm_mon != month_first->tm_mon) {
    throw Error(format("the date '{}' may have the day or the month first; give --date-order dmy or mdy",
                       shortened(text, 40)));
  }
  return order_ == "mdy" && !dotted ? month_first : day_first;
}

// When the clocks go back an hour comes twice; the log is in the one nearer to its last row.
Nanos StampReader::from_local(tm fields) const {
  std::optional<Nanos> best;
  for (const int summer : {-1, 1, 0}) {
    tm normal = fields;
    normal.tm_isdst = summer;
    const Nanos time = mktime(&normal) * kSecond;
    const bool exists = normal.tm_hour == fields.tm_hour && normal.tm_min == fields.tm_min;
    if (!best || (exists && (minute_ ? std::abs(time - minute_->time) < std::abs(*best - minute_->time)
                                     : time < *best))) {
      best = time;
    }
  }
  return *best;
}

// `text` is an optional date, then hours and minutes, then perhaps AM or PM.
std::optional<Stamp> StampReader::read_minute(std::string_view text, std::optional<Nanos> zone) {
  const size_t before = text.find_last_not_of("0123456789", text.find(':') - 1);
  const std::string clock(text.substr(before + 1));
  std::optional<tm> time = parse(clock, "%H:%M");
  if (!time) time = parse(clock, "%I:%M %p");
  if (!time) return std::nullopt;
  if (before != npos) {
    std::optional<tm> fields = read_date(text.substr(0, before));
    if (!fields) return std::nullopt;
    fields->tm_hour = time->tm_hour, fields->tm_min = time->tm_min;
    return Stamp{zone ? timegm(&*fields) * kSecond - *zone : from_local(*fields), true};
  }
  Stamp stamp{time->tm_hour * kHour + time->tm_min * 60 * kSecond, day_.has_value()};
  if (day_) {
    const time_t seconds = *day_ / kSecond;
    tm fields{};
    localtime_r(&seconds, &fields);
    fields.tm_hour = time->tm_hour, fields.tm_min = time->tm_min, fields.tm_sec = 0;
    stamp.time = from_local(fields);
    if (!minute_ && stamp.time > *day_ + kDay / 2) midnights_ = -kDay;  // It began the evening before.
  }
  if (minute_ && stamp.time + midnights_ < minute_->time - kDay / 2) midnights_ += kDay;
  stamp.time += midnights_;
  return stamp;
}

std::optional<Stamp> StampReader::read(std::string_view text) {
  const size_t colon = text.find(':');
  if (colon == npos || colon == 0 || colon + 3 > text.size()) return std::nullopt;
  std::string_view rest = text.substr(colon + 3);
  const auto take_seconds = [&](std::string_view& from) {
    std::string digits(from.substr(0, from.find_first_not_of("0123456789.,")));
    from = trim(from.substr(digits.size()));
    std::ranges::replace(digits, ',', '.');
    const Maybe seconds = parse_number(digits);
    return seconds < 61 ? seconds : std::nullopt;
  };
  if (rest.starts_with('.') && colon <= 2) {  // Minutes and seconds: what a spreadsheet leaves of a stamp.
    rest = text.substr(colon + 1);
    const Maybe minutes = parse_number(text.substr(0, colon));
    const Maybe seconds = take_seconds(rest);
    if (!minutes || !seconds) return std::nullopt;
    return numeric_stamp(60 * *minutes + *seconds, 1);
  }
  const Maybe seconds = rest.starts_with(':') ? take_seconds(rest = rest.substr(1)) : 0;
  if (!seconds) return std::nullopt;
  rest = trim(rest);
  const std::string_view minute = text.substr(0, colon + 3);
  if (!minute_text_.starts_with(minute) || minute_text_.compare(minute.size(), npos, rest) != 0) {
    const std::optional<Nanos> zone = rest.empty() ? std::nullopt : zone_offset(rest);
    const std::string key = std::string(minute).append(rest);
    const std::optional<Stamp> found = read_minute(zone ? minute : key, zone);
    if (!found) return std::nullopt;
    minute_ = found;
    minute_text_ = key;
  }
  return Stamp{minute_->time + std::llround(*seconds * 1e9), minute_->dated};
}

}  // namespace gpuscope
