npuforge_library(llm_pack
  SOURCES
    config.cc constants.cc gguf_config.cc matrix.cc model_files.cc pack.cc roles.cc sizes.cc slot.cc
    slot_checks.cc stored_form.cc survey.cc tiles.cc
  DEPENDS npuforge::base npuforge::gguf
  USES npuforge::json npuforge::numeric npuforge::safetensors)
