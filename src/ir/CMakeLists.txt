npuforge_library(ir
  SOURCES
    attributes.cc elementwise.cc general_layer.cc general_shapes.cc general_verifier.cc graph.cc
    graph_verifier.cc importing.cc printer.cc shape_inference.cc tensor.cc verifier.cc weighted_layer.cc
    constant_parameters.cc rescales.cc zero_points.cc
  DEPENDS npuforge::kernels
  TESTS ir_test.cc
  TEST_USES npuforge::test_graphs)
