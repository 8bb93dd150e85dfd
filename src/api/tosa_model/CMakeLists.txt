npuforge_library(tosa_model
  SOURCES tosa_graph.cc
  EXPORTS tosa.h
  DEPENDS npuforge::run
  USES npuforge::compiler npuforge::cpu npuforge::tosa_import)
