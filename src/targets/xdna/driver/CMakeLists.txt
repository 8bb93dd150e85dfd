npuforge_library(xdna_driver
  SOURCES amdxdna_device.cc buffer_object.cc command_packet.cc survey.cc
  DEPENDS npuforge::runtime npuforge::xdna_device npuforge::xdna_vendor)
target_include_directories(npuforge_xdna_driver SYSTEM PRIVATE ${drm_INCLUDE_DIRS})
