npuforge_library(xdna_compile
  SOURCES
    array_spec.cc behaviour.cc compile.cc configure.cc describe.cc drawing.cc graph.cc layout.cc
    links.cc router.cc signature.cc transfers.cc walk.cc
  EXPORTS array_spec.h
  DEPENDS npuforge::xdna_cores npuforge::xdna_vendor)
