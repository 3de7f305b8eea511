# What the live view and the HTML report need. Only the program links ncurses; the library does not.

find_library(GPUSCOPE_NCURSES libncursesw.a REQUIRED)
find_library(GPUSCOPE_TINFO NAMES libtinfow.a libtinfo.a REQUIRED)
target_link_libraries(gpuscope_cli PRIVATE ${GPUSCOPE_NCURSES} ${GPUSCOPE_TINFO})

find_file(GPUSCOPE_DYGRAPHS dygraph.min.js PATHS /usr/share/javascript/dygraphs NO_CMAKE_FIND_ROOT_PATH REQUIRED)

# Appends to `assets` a constant that holds a file's text.
function(gpuscope_embed name path)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} text)
  string(REGEX REPLACE "//# sourceMappingURL=[^\n]*" "" text "${text}")
  set(assets "${assets}const std::string_view ${name} = R\"embedded(${text})embedded\";\n" PARENT_SCOPE)
endfunction()

set(assets "")
gpuscope_embed(kDygraphs ${GPUSCOPE_DYGRAPHS})
gpuscope_embed(kStyle ${PROJECT_SOURCE_DIR}/src/views/html/page.css)
gpuscope_embed(kPageScript ${PROJECT_SOURCE_DIR}/src/views/html/page.js)
gpuscope_embed(kTimelineScript ${PROJECT_SOURCE_DIR}/src/views/html/timeline.js)
gpuscope_embed(kCompareScript ${PROJECT_SOURCE_DIR}/src/views/html/compare.js)
file(CONFIGURE OUTPUT generated/html_assets.cpp @ONLY
     CONTENT "#include \"views/html/assets.h\"\nnamespace gpuscope::html {\n@assets@}\n")
target_sources(gpuscope_core PRIVATE ${PROJECT_BINARY_DIR}/generated/html_assets.cpp)
