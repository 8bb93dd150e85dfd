pkg_check_modules(stb REQUIRED IMPORTED_TARGET GLOBAL stb)

npuforge_library(image
  SOURCES decode.cc encode.cc resize.cc
  DEPENDS npuforge::base
  USES PkgConfig::stb)
