npuforge_library(test_devices
  SOURCES census.cc conformance.cc stand_in_kernel.cc
  DEPENDS npuforge::runtime npuforge::test_support)
