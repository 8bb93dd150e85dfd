npuforge_library(io
  SOURCES inputs.cc outputs.cc samples.cc
  EXPORTS io.h
  DEPENDS npuforge::run
  USES npuforge::image npuforge::labels npuforge::npy)
