npuforge_library(xdna_cores
  SOURCES binding.cc host_kernel.cc
  EXPORTS host_kernel.h short_floats.h
  DEPENDS npuforge::numeric)
