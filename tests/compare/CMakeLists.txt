npuforge_test(compare
  SOURCES comparer_test.cc diagnosis_test.cc memory_use_test.cc
  USES npuforge::compare npuforge::test_graphs npuforge::vivante_hw)
