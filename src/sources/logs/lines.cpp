#include "sources/logs/lines.h"

#include <utf8cpp/utf8.h>

#include <utility>

#include "util/error.h"
#include "util/text.h"

namespace gpuscope {

void Lines::decode_utf16() {
  const size_t high = encoding_ == Encoding::utf16_little ? 1 : 0;
  std::u16string units;
  for (size_t i = 0; i + 1 < undecoded_.size(); i += 2) {
    units += static_cast<char16_t>(static_cast<uint8_t>(undecoded_[i + high]) << 8 |
                                   static_cast<uint8_t>(undecoded_[i + 1 - high]));
  }
  if (!units.empty() && (units.back() & 0xfc00) == 0xd800) units.pop_back();  // Its other half is to come.
  undecoded_.erase(0, 2 * units.size());
  try {
    utf8::utf16to8(units.begin(), units.end(), std::back_inserter(text_));
  } catch (const utf8::exception&) {
    throw Error("it starts as UTF-16 text, but is damaged");
  }
}

void Lines::feed(std::string_view bytes) {
  text_.erase(0, std::exchange(position_, 0));
  if (text_.size() > kLongest) throw Error(format("line {} is over 1 MiB long; this is no log", number_ + 1));
  if (encoding_ == Encoding::utf8) {
    text_ += bytes;
    return;
  }
  undecoded_ += bytes;
  if (encoding_ == Encoding::unknown) {
    if (undecoded_.empty() || (undecoded_.size() < 3 && static_cast<uint8_t>(undecoded_[0]) >= 0xef)) return;
    if (!undecoded_.starts_with("\xff\xfe") && !undecoded_.starts_with("\xfe\xff")) {
      encoding_ = Encoding::utf8;
      text_ = undecoded_.substr(undecoded_.starts_with("\xef\xbb\xbf") ? 3 : 0);
      return;
    }
    encoding_ = undecoded_[0] == '\xff' ? Encoding::utf16_little : Encoding::utf16_big;
    undecoded_.erase(0, 2);
  }
  decode_utf16();
}

std::optional<Line> Lines::next() {
  while (position_ < text_.size()) {
    if (std::exchange(after_return_, false) && text_[position_] == '\n') ++position_;
    // Searching in stretches keeps a file with only one kind of line end linear.
    const std::string_view rest = unread();
    size_t end = std::string_view::npos;
    for (size_t from = 0; end == std::string_view::npos && from < rest.size(); from += 1024) {
      const std::string_view stretch = rest.substr(from, 1024);
      const size_t feed = stretch.find('\n');
      end = std::min(feed, stretch.substr(0, feed).find('\r'));
      if (end != std::string_view::npos) end += from;
    }
    const bool ended = end != std::string_view::npos;
    if (!ended && !closed_) break;
    after_return_ = ended && rest[end] == '\r';
    position_ += ended ? end + 1 : rest.size();
    ++number_;
    if (const std::string_view text = rest.substr(0, end); !trim(text).empty())
      return Line{text, number_, ended};
  }
  return std::nullopt;
}

}  // namespace gpuscope
