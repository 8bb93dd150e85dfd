npuforge_library(llm_npu
  SOURCES narrowing.cc rockchip_engine.cc
  DEPENDS npuforge::llm_model npuforge::runtime
  USES npuforge::rockchip_matmul)
