npuforge_library(app_builder
  SOURCES app_builder.cc kernel_files.cc
  EXPORTS app_builder.h kernel_export.h kernel_files.h
  DEPENDS npuforge::xdna_compile
  USES ${CMAKE_DL_LIBS})
