npuforge_library(compiler
  SOURCES
    compiler.cc flatten.cc fusion.cc fusion_bounds.cc host_memory.cc memory_planner.cc nesting.cc
    placement.cc step_fusion.cc
  DEPENDS npuforge::runtime
  TESTS compiler_test.cc
  TEST_USES npuforge::test_graphs)
