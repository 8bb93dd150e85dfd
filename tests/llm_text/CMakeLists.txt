add_executable(llm_text_probe probe.cc)
target_link_libraries(llm_text_probe
  PRIVATE npuforge::base npuforge::chat_template nlohmann_json::nlohmann_json)
set_target_properties(llm_text_probe PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
