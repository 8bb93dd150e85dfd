npuforge_library(llm
  SOURCES language_model.cc pack_check.cc
  EXPORTS error.h generation.h llm.h
  DEPENDS npuforge::run
  USES
    npuforge::base npuforge::chat_template npuforge::generation npuforge::llm_npu npuforge::llm_pack
    npuforge::rockchip_hw nlohmann_json::nlohmann_json)
target_compile_features(npuforge_llm INTERFACE cxx_std_20)
