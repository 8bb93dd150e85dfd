npuforge_library(tosa_import
  SOURCES bounds.cc emitter.cc importer.cc operations.cc signatures.cc
  DEPENDS npuforge::ir npuforge::tosa)
