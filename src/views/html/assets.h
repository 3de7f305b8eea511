#pragma once

// Files that cmake/views.cmake embeds in the program.

#include <string_view>

namespace gpuscope::html {

extern const std::string_view kDygraphs;
extern const std::string_view kStyle;
extern const std::string_view kPageScript;
extern const std::string_view kTimelineScript;
extern const std::string_view kCompareScript;

}  // namespace gpuscope::html
