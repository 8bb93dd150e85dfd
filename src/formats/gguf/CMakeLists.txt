npuforge_library(gguf
  SOURCES blocks.cc gguf.cc
  DEPENDS npuforge::base
  USES npuforge::numeric)
