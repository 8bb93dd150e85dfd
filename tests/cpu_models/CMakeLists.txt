npuforge_test(cpu_models SOURCES models_test.cc USES npuforge::npy npuforge::test_graphs)
