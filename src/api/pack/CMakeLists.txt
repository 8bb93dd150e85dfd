npuforge_library(pack
  SOURCES convert.cc plan.cc
  EXPORTS error.h pack.h
  USES npuforge::llm_convert npuforge::llm_pack)
target_compile_features(npuforge_pack INTERFACE cxx_std_20)
