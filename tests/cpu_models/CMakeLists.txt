npuforge_test(cpu_models SOURCES models_test.cc
  USES npuforge::cpu npuforge::npy npuforge::reference npuforge::test_graphs)
