npuforge_test(xdna_driver
  SOURCES driver_test.cc stand_in_amdxdna.cc
  USES npuforge::dataflow npuforge::test_devices npuforge::xdna_driver npuforge::xdna_sim)
