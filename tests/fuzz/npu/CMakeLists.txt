npuforge_library(fuzzed_parts
  SOURCES parts.cc
  DEPENDS npuforge::base)
npuforge_library(fuzzed_programs
  SOURCES programs.cc
  DEPENDS npuforge::run
  USES npuforge::fuzzed_parts npuforge::fuzzing npuforge::runtime)
npuforge_library(fuzzed_applications
  SOURCES applications.cc
  DEPENDS npuforge::fuzzed_parts npuforge::xdna_sim npuforge::xdna_vendor)

npuforge_fuzzer(rknn SOURCES rknn.cc USES npuforge::fuzzed_programs)
npuforge_fuzzer(nb SOURCES nb.cc USES npuforge::fuzzed_programs npuforge::vivante_vendor)
npuforge_fuzzer(vivante_stream SOURCES vivante_stream.cc
  USES npuforge::fuzzed_programs npuforge::vivante_hw)
npuforge_fuzzer(rockchip_stream SOURCES rockchip_stream.cc
  USES npuforge::fuzzed_programs npuforge::rockchip_hw)

npuforge_fuzzer(xclbin SOURCES xclbin.cc
  USES npuforge::dataflow npuforge::fuzzed_applications npuforge::xdna_driver)
npuforge_fuzzer(sequence SOURCES sequence.cc USES npuforge::fuzzed_applications)
npuforge_fuzzer(xdna_stream SOURCES xdna_stream.cc USES npuforge::fuzzed_applications)
