npuforge_library(xdna_sim
  SOURCES
    channel.cc core.cc deadlock.cc host_core.cc host_traffic.cc machine.cc partition.cc pattern.cc
    routes.cc simulator.cc stream.cc
  DEPENDS npuforge::xdna_cores npuforge::xdna_device npuforge::xdna_hw
  USES npuforge::xdna_vendor
  TESTS machine_test.cc prebuilt_test.cc
  TEST_USES nlohmann_json::nlohmann_json)
