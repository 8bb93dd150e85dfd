npuforge_library(xdna_device
  SOURCES device.cc
  DEPENDS npuforge::base)
