npuforge_library(compiler
  SOURCES
    compiler.cc flatten.cc fusion.cc fusion_bounds.cc host_memory.cc memory_planner.cc nesting.cc
    placement.cc program_parts.cc simplify.cc step_fusion.cc
    rewrites/activations.cc rewrites/attention.cc rewrites/axes.cc rewrites/constants.cc
    rewrites/duplicates.cc rewrites/editor.cc rewrites/folding.cc rewrites/normalizations.cc
    rewrites/order.cc rewrites/patterns.cc rewrites/quantized_affines.cc
    rewrites/quantized_layers.cc rewrites/quantized_moves.cc rewrites/quantized_products.cc
    rewrites/quantized_tables.cc rewrites/reshapes.cc rewrites/transposes.cc
  DEPENDS npuforge::runtime
  TESTS compiler_test.cc
  TEST_USES npuforge::test_graphs)
