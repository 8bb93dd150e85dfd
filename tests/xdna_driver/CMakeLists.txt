npuforge_library(test_amdxdna
  SOURCES loopback.cc stand_in_amdxdna.cc
  DEPENDS npuforge::dataflow npuforge::test_devices npuforge::xdna_sim npuforge::xdna_vendor)

npuforge_test(xdna_driver
  SOURCES driver_test.cc
  USES npuforge::dataflow npuforge::test_amdxdna npuforge::xdna_driver npuforge::xdna_sim)
