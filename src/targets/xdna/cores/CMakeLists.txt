npuforge_library(xdna_cores
  SOURCES binding.cc host_kernel.cc library.cc prebuilt.cc
  EXPORTS host_kernel.h
  DEPENDS npuforge::numeric
  USES npuforge::pixel_kernels npuforge::xdna_hw
  TESTS cores_test.cc)
