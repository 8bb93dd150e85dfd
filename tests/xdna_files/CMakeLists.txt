npuforge_test(xdna_files
  SOURCES captured_test.cc container_test.cc hardware_test.cc parameters_test.cc sequence_test.cc
  USES npuforge::xdna_vendor nlohmann_json::nlohmann_json)
