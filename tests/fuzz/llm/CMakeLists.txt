npuforge_library(fuzz_llm
  SOURCES inputs.cc
  DEPENDS npuforge::base
  USES npuforge::fuzzing npuforge::json npuforge::safetensors)

npuforge_fuzzer(safetensors
  SOURCES safetensors.cc
  USES npuforge::fuzz_llm npuforge::llm_model npuforge::pack)
npuforge_fuzzer(gguf
  SOURCES gguf.cc
  USES npuforge::chat_template npuforge::fuzz_llm npuforge::gguf npuforge::pack)
npuforge_fuzzer(tokenizer
  SOURCES tokenizer.cc
  USES npuforge::fuzz_llm npuforge::tokenizer)
npuforge_fuzzer(chat_template
  SOURCES chat_template.cc
  USES npuforge::chat_template npuforge::fuzz_llm npuforge::server)
