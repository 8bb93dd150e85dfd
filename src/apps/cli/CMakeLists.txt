find_package(CLI11 REQUIRED)

npuforge_library(cli
  SOURCES
    bench.cc compare.cc compile.cc convert.cc disasm.cc doctor.cc inspect.cc loading.cc progress.cc
    report.cc run.cc
  USES npuforge::base npuforge::compare npuforge::convert fmt::fmt nlohmann_json::nlohmann_json)

add_executable(npuforge main.cc)
target_link_libraries(npuforge PRIVATE npuforge::cli npuforge::run CLI11::CLI11)
target_compile_definitions(npuforge PRIVATE NPUFORGE_VERSION="${PROJECT_VERSION}")
set_target_properties(npuforge PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
