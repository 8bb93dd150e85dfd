npuforge_library(tosa_command
  SOURCES arrays.cc log.cc options.cc test_description.cc
  DEPENDS npuforge::base npuforge::tosa_model
  USES npuforge::json npuforge::npy nlohmann_json::nlohmann_json)

add_executable(tosa_reference_model main.cc)
target_link_libraries(tosa_reference_model PRIVATE npuforge::tosa npuforge::tosa_command)
target_compile_definitions(tosa_reference_model PRIVATE NPUFORGE_VERSION="${PROJECT_VERSION}")
set_target_properties(tosa_reference_model
  PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/compat")
