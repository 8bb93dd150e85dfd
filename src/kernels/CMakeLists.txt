if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  set(avx2_sources
    micro/avx2.cc micro/avx2_bytes.cc micro/avx2_matrix.cc micro/avx2_requantize.cc
    micro/avx2_stencil.cc)
  npuforge_source_options(SOURCES ${avx2_sources} OPTIONS -mavx2)
  set(avx2_float_sources micro/avx2_double_rescale.cc micro/avx2_float.cc micro/avx2_tiles.cc)
  npuforge_source_options(SOURCES ${avx2_float_sources} OPTIONS -mavx2 -mfma -mf16c)
endif()

npuforge_library(kernels
  SOURCES
    blocked_layout.cc general_convolution.cc
    addition.cc convolution.cc instruction_set.cc kernel.cc planar_convolution.cc pooling.cc
    tiled_convolution.cc
    drivers/addition_kernel.cc drivers/nhwc_depthwise.cc drivers/nhwc_matrix.cc
    drivers/planar_matrix.cc drivers/planar_stencil.cc drivers/pooling_kernel.cc
    drivers/requantizer.cc drivers/support.cc drivers/tiled_depthwise.cc drivers/tiled_matrix.cc
    drivers/general_kernel.cc drivers/panels.cc drivers/rescaling_kernel.cc
    drivers/tap_regions.cc drivers/tile_arithmetic.cc
    micro/portable.cc micro/portable_float.cc micro/portable_tiles.cc
    ${avx2_sources} ${avx2_float_sources}
  DEPENDS npuforge::numeric
  TESTS addition_test.cc convolution_test.cc planar_convolution_test.cc pooling_test.cc
    general_convolution_test.cc rescaling_test.cc tiled_convolution_test.cc
    drivers/requantizer_test.cc testing/cases.cc)

add_subdirectory(language)
add_subdirectory(pixels)
