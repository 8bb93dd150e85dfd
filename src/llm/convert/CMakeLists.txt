npuforge_library(llm_convert
  SOURCES
    draft_folder.cc gguf_tokenizer.cc quantizer.cc recipe.cc text_files.cc weights_writer.cc
  EXPORTS pack.h
  DEPENDS npuforge::llm_pack npuforge::safetensors
  USES npuforge::numeric nlohmann_json::nlohmann_json)
