#pragma once

// Building blocks of the HTML reports. Text only becomes markup by being escaped.

#include <string>
#include <vector>

#include "analysis/estimate.h"

namespace gpuscope::html {

class Markup {
 public:
  Markup() = default;
  // Implicit, so that the easy way to use a string is the safe one.
  Markup(std::string_view text);
  Markup(const std::string& text) : Markup(std::string_view(text)) {}
  Markup(const char* text) : Markup(std::string_view(text)) {}
  /// Only for the program's own markup.
  static Markup trusted(std::string markup);

  Markup& operator+=(const Markup& other);
  friend Markup operator+(Markup a, const Markup& b) { return a += b; }
  bool empty() const { return markup_.empty(); }
  const std::string& str() const { return markup_; }

 private:
  std::string markup_;
};

using Attributes = std::vector<std::pair<std::string_view, std::string>>;

Markup tag(std::string_view name, const Markup& content, const Attributes& attributes = {});
Markup styled(std::string_view name, std::string css_class, const Markup& content);
/// A heading and its content; nothing if there is no content.
Markup section(std::string_view heading, const Markup& content);
Markup bullets(const std::vector<std::string>& items);

/// A cell that sorts by `value`; one with no value sorts last, and gives `why_absent` as its tooltip.
Markup figure_cell(const Markup& text, Maybe value, const std::string& why_absent = {});
Markup joules_cell(const MaybeEstimate& joules, const std::string& why_absent = {},
                   const std::string& prefix = {});

struct Heading {
  std::string text;
  bool numeric = true;
  std::string help = {};
};

/// A table that sorts when a heading is clicked. Each row is its cells.
Markup sortable_table(const std::string& id, const std::vector<Heading>& headings,
                      const std::vector<Markup>& rows);

/// A whole page that loads nothing. Scripts find `json` in the element "data".
std::string page(const std::string& title, const Markup& body, const std::string& json,
                 const std::vector<std::string_view>& scripts);

}  // namespace gpuscope::html
