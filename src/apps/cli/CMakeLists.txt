find_package(CLI11 REQUIRED)

npuforge_library(cli
  SOURCES
    app_files.cc app_run.cc app_values.cc bench.cc calibration.cc chat.cc compare.cc compile.cc
    convert.cc disasm.cc doctor.cc drawing.cc generate.cc inspect.cc language.cc loading.cc
    model_files.cc nb_files.cc output_files.cc pack.cc pack_bench.cc pack_check.cc progress.cc
    report.cc run.cc selftest.cc serve.cc xdna_files.cc
  DEPENDS npuforge::server_settings
  USES
    npuforge::base npuforge::calibrate npuforge::compare npuforge::convert npuforge::pack fmt::fmt
    nlohmann_json::nlohmann_json
    npuforge::app_builder npuforge::dataflow npuforge::image npuforge::npy npuforge::selftest)
target_compile_definitions(npuforge_cli PUBLIC NPUFORGE_VERSION="${PROJECT_VERSION}")

add_executable(npuforge command_line.cc main.cc)
target_link_libraries(npuforge PRIVATE npuforge::base npuforge::cli npuforge::run CLI11::CLI11)
set_target_properties(npuforge PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
