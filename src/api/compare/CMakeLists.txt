npuforge_library(compare
  SOURCES
    compare.cc comparer.cc diagnosis.cc difference.cc hazards.cc html.cc json.cc memory_use.cc
    programs.cc rockchip_accesses.cc values.cc vivante_accesses.cc
  EXPORTS compare.h
  DEPENDS npuforge::compile npuforge::io
  USES npuforge::rockchip_hw npuforge::vivante_compile nlohmann_json::nlohmann_json)

# The files of page/ become two string constants, one for each side of the comparison's JSON.
function(_npuforge_read_page variable)
  set(text "")
  foreach(name IN LISTS ARGN)
    file(READ "page/${name}" part)
    string(APPEND text "${part}")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "page/${name}")
  endforeach()
  set(${variable} "${text}" PARENT_SCOPE)
endfunction()

_npuforge_read_page(style style.css)
_npuforge_read_page(script common.js summary.js depth.js layers.js memory.js samples.js start.js)
_npuforge_read_page(page page.html)
set(data ")page\";\nconstexpr std::string_view kPageAfterData = R\"page(")
string(CONFIGURE "${page}" page @ONLY)
set(generated "${PROJECT_BINARY_DIR}/generated/compare")
file(CONFIGURE OUTPUT "${generated}/report_page.h" @ONLY CONTENT [[
#include <string_view>
namespace npuforge::api {
constexpr std::string_view kPageBeforeData = R"page(@page@)page";
}
]])
target_include_directories(npuforge_compare SYSTEM PRIVATE "${generated}")
