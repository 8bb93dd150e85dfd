npuforge_library(llm_model
  SOURCES
    attention.cc cache.cc checks.cc forward_pass.cc model.cc panel_engine.cc plain_engine.cc
    repacking.cc rotation.cc weights.cc
  DEPENDS npuforge::base npuforge::language_kernels npuforge::llm_pack
  USES npuforge::numeric)
