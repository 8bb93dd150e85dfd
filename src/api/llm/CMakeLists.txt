npuforge_library(llm
  SOURCES language_model.cc pack_check.cc
  EXPORTS error.h generation.h llm.h
  USES
    npuforge::base npuforge::chat_template npuforge::generation npuforge::llm_pack
    nlohmann_json::nlohmann_json)
target_compile_features(npuforge_llm INTERFACE cxx_std_20)
