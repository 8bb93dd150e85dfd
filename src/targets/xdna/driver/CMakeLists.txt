npuforge_library(xdna_driver
  SOURCES amdxdna_device.cc buffer_object.cc command_packet.cc survey.cc
  DEPENDS npuforge::runtime npuforge::xdna_device npuforge::xdna_vendor)
