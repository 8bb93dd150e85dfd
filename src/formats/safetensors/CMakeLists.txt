npuforge_library(safetensors
  SOURCES safetensors.cc
  DEPENDS npuforge::base
  USES nlohmann_json::nlohmann_json)
