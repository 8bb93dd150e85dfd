npuforge_library(generation
  SOURCES generation.cc sampler.cc stop_filter.cc
  EXPORTS generation.h
  DEPENDS npuforge::llm_model npuforge::tokenizer
  USES npuforge::base
  TESTS generation_test.cc)
