#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace gpuscope {

struct Line {
  std::string_view text;
  int64_t number = 0;
  bool ended = true;  ///< False for a last line with no line end, which may have been cut off.
};

/// Cuts a stream of bytes into lines: UTF-8, or UTF-16 with a byte-order mark, with any kind of line end.
class Lines {
 public:
  static constexpr size_t kLongest = 1 << 20;

  /// Ends the life of earlier lines' text. Throws Error at a line longer than kLongest.
  void feed(std::string_view bytes);
  /// No more bytes will come.
  void close() { closed_ = true; }
  /// The next line that is not blank, if all of it has been fed.
  std::optional<Line> next();
  /// What next() has not given yet.
  std::string_view unread() const { return std::string_view(text_).substr(position_); }

 private:
  enum class Encoding { unknown, utf8, utf16_little, utf16_big };

  void decode_utf16();

  Encoding encoding_ = Encoding::unknown;
  std::string undecoded_;
  std::string text_;
  size_t position_ = 0;
  int64_t number_ = 0;
  bool after_return_ = false;
  bool closed_ = false;
};

}  // namespace gpuscope
