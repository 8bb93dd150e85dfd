npuforge_library(io
  SOURCES inputs.cc outputs.cc samples.cc vision.cc
  EXPORTS io.h vision.h
  DEPENDS npuforge::run
  USES npuforge::image npuforge::labels npuforge::npy npuforge::runtime)
