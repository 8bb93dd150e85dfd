npuforge_library(test_support
  SOURCES allocation_counter.cc random.cc testing.cc
  DEPENDS npuforge::base GTest::gmock_main)
set_source_files_properties(testing.cc PROPERTIES
  COMPILE_DEFINITIONS "NPUFORGE_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\"")
