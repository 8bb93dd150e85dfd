pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)

# All that the command line links.
npuforge_library(server_settings
  SOURCES settings.cc
  DEPENDS npuforge::llm
  USES npuforge::base)

npuforge_library(server
  SOURCES bounded_server.cc fields.cc http_server.cc ollama.cc openai.cc queue.cc tool_calls.cc
  DEPENDS npuforge::server_settings nlohmann_json::nlohmann_json
  USES npuforge::base npuforge::json PkgConfig::httplib
  TESTS tool_calls_test.cc)
target_compile_definitions(npuforge_server PRIVATE NPUFORGE_VERSION="${PROJECT_VERSION}")

add_executable(npuforge-serve main.cc)
target_link_libraries(npuforge-serve PRIVATE npuforge::server npuforge::pack npuforge::base)
set_target_properties(npuforge-serve PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
