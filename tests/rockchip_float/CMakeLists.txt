npuforge_test(rockchip_float
  SOURCES float_graph.cc layers_test.cc placement_test.cc products_test.cc
  USES npuforge::rockchip_compile npuforge::rockchip_sim npuforge::reference npuforge::test_graphs)
