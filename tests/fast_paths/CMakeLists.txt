npuforge_test(fast_paths
  SOURCES fusion_test.cc shortcuts_test.cc
  USES npuforge::reference npuforge::test_graphs npuforge::vivante_compile npuforge::vivante_sim)
