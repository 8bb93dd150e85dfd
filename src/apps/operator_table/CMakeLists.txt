# For working on npuforge; it is not installed.
if(NPUFORGE_TESTS)
  npuforge_library(operator_table
    SOURCES rockchip_section.cc table.cc
    USES npuforge::rockchip_compile npuforge::tflite npuforge::vivante_compile
    TESTS table_test.cc
    TEST_USES npuforge::base)

  add_executable(write_operator_table main.cc)
  target_link_libraries(write_operator_table PRIVATE npuforge::operator_table npuforge::base)
  add_custom_target(operators_md COMMAND write_operator_table "${PROJECT_SOURCE_DIR}/docs/operators.md")
endif()
