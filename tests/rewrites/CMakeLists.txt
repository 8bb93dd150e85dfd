npuforge_test(rewrites
  SOURCES literal_graph.cc fused_test.cc layout_test.cc quantized_test.cc
  USES npuforge::test_graphs npuforge::reference)
