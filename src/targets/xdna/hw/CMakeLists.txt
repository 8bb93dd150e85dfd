npuforge_library(xdna_hw
  SOURCES array.cc commands.cc descriptor.cc registers.cc stream_switch.cc
  DEPENDS npuforge::base)
