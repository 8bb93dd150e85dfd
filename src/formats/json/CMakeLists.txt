npuforge_library(json
  SOURCES json.cc
  DEPENDS nlohmann_json::nlohmann_json
  USES npuforge::base)
