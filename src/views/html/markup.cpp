#include "views/html/markup.h"

#include "util/text.h"
#include "views/html/assets.h"
#include "views/units.h"

namespace gpuscope::html {
namespace {

// Even markup that slipped through could then reach no other host.
constexpr std::string_view kHead = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
)";

}  // namespace

Markup::Markup(std::string_view text) {
  for (const char c : printable(text)) {
    const bool special = c == '<' || c == '>' || c == '&' || c == '"';
    special ? markup_ += format("&#{};", static_cast<int>(c)) : markup_ += c;
  }
}

Markup Markup::trusted(std::string markup) {
  Markup result;
  result.markup_ = std::move(markup);
  return result;
}

Markup& Markup::operator+=(const Markup& other) {
  markup_ += other.markup_;
  return *this;
}

Markup tag(std::string_view name, const Markup& content, const Attributes& attributes) {
  std::string opening(name);
  for (const auto& [key, value] : attributes) {
    if (!value.empty()) opening += format(" {}=\"{}\"", key, Markup(value).str());
  }
  return Markup::trusted(format("<{}>{}</{}>", opening, content.str(), name));
}

Markup styled(std::string_view name, std::string css_class, const Markup& content) {
  return tag(name, content, {{"class", std::move(css_class)}});
}

Markup section(std::string_view heading, const Markup& content) {
  return content.empty() ? Markup() : tag("section", tag("h2", heading) + content) + Markup::trusted("\n");
}

Markup bullets(const std::vector<std::string>& items) {
  Markup list;
  for (const std::string& item : items) list += tag("li", item);
  return list.empty() ? list : tag("ul", list);
}

Markup figure_cell(const Markup& text, Maybe value, const std::string& why_absent) {
  if (!value) return tag("td", text, {{"class", "figure faint"}, {"title", why_absent}});
  return tag("td", text, {{"class", "figure"}, {"data-value", format("{:.7g}", *value)}});
}

Markup joules_cell(const MaybeEstimate& joules, const std::string& why_absent, const std::string& prefix) {
  return figure_cell((joules ? prefix : "") + joules_text(joules, {.unicode = true}),
                     joules ? Maybe(joules->value) : std::nullopt, why_absent);
}

Markup sortable_table(const std::string& id, const std::vector<Heading>& headings,
                      const std::vector<Markup>& rows) {
  Markup head;
  for (const Heading& heading : headings) {
    head += tag("th", tag("button", heading.text),
                {{"class", heading.numeric ? "figure" : ""}, {"title", heading.help}});
  }
  Markup body;
  for (const Markup& row : rows) body += tag("tr", row);
  return styled(
      "div", "scrolls",
      tag("table", tag("thead", tag("tr", head)) + tag("tbody", body), {{"class", "sortable"}, {"id", id}}));
}

std::string page(const std::string& title, const Markup& body, const std::string& json,
                 const std::vector<std::string_view>& scripts) {
  std::string text = format("{}{}\n<style>{}</style></head>\n<body><main>{}</main>\n", kHead,
                            tag("title", shortened(title, 100)).str(), kStyle, body.str());
  // Inside a script only "<" can end the element, and in JSON it can only be within a string.
  text += R"(<script type="application/json" id="data">)";
  for (const char c : json) c == '<' ? text += "\\u003c" : text += c;
  text += format("</script>\n<script>{}</script>\n", kPageScript);
  for (const std::string_view script : scripts) text += format("<script>{}</script>\n", script);
  return text + "</body></html>\n";
}

}  // namespace gpuscope::html
