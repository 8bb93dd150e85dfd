npuforge_library(teflon_core
  SOURCES claims.cc fragment.cc interpreter_nodes.cc interpreter_tensors.cc partition.cc settings.cc
  DEPENDS npuforge::compile npuforge::tflite
  USES npuforge::reference)

add_library(teflon SHARED entry_points.cc)
target_link_libraries(teflon PRIVATE npuforge::teflon_core)
# An interpreter calls into the library when it is destroyed, which may be after dlclose.
target_link_options(teflon PRIVATE
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map" LINKER:--no-undefined
  LINKER:-z,nodelete)
set_target_properties(teflon PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/compat"
  LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
