# A fuzzer learns nothing from the branches of arithmetic, and counting them is most of its time.
add_compile_options(${npuforge_no_coverage})

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  set(avx2_sources
    micro/avx2.cc micro/avx2_bytes.cc micro/avx2_matrix.cc micro/avx2_requantize.cc
    micro/avx2_stencil.cc)
  npuforge_source_options(SOURCES ${avx2_sources} OPTIONS -mavx2)
  set(avx2_float_sources
    micro/avx2_double_rescale.cc micro/avx2_float.cc micro/avx2_fused.cc micro/avx2_lines.cc
    micro/avx2_products.cc micro/avx2_rows.cc micro/avx2_tiles.cc)
  npuforge_source_options(SOURCES ${avx2_float_sources} OPTIONS -mavx2 -mfma -mf16c)
  set(avx512_sources
    micro/avx512_fused.cc micro/avx512_halves.cc micro/avx512_lines.cc micro/avx512_products.cc
    micro/avx512_rows.cc micro/avx512_sums.cc)
  npuforge_source_options(SOURCES ${avx512_sources} OPTIONS -mavx512bw -mavx512dq -mavx512vnni)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  set(neon_sources
    micro/neon_dot_fused.cc micro/neon_fused.cc micro/neon_lines.cc micro/neon_products.cc
    micro/neon_rows.cc)
  npuforge_source_options(SOURCES micro/neon_dot_fused.cc OPTIONS -march=armv8.2-a+dotprod)
endif()

npuforge_library(kernels
  SOURCES
    blocked_layout.cc general_convolution.cc look_up.cc
    addition.cc convolution.cc instruction_set.cc kernel.cc planar_convolution.cc pooling.cc
    tiled_convolution.cc transformer.cc
    drivers/attention_kernel.cc drivers/float_dense.cc drivers/float_matrices.cc
    drivers/float_depthwise.cc drivers/float_panels.cc drivers/winograd.cc
    drivers/addition_kernel.cc drivers/nhwc_depthwise.cc drivers/nhwc_matrix.cc
    drivers/planar_matrix.cc drivers/planar_pixel.cc drivers/planar_scaling.cc
    drivers/planar_stencil.cc drivers/pooling_kernel.cc
    drivers/requantizer.cc drivers/support.cc drivers/tiled_depthwise.cc drivers/tiled_matrix.cc
    drivers/general_kernel.cc drivers/panels.cc drivers/rescaling_kernel.cc
    drivers/float_scaling.cc drivers/fused_bytes.cc drivers/fused_plan.cc drivers/fused_sums.cc
    drivers/block_transfer_kernel.cc drivers/tap_regions.cc drivers/tile_arithmetic.cc
    micro/portable.cc micro/portable_float.cc micro/portable_tiles.cc
    ${avx2_sources} ${avx2_float_sources} ${avx512_sources} ${neon_sources}
  DEPENDS npuforge::numeric
  TESTS addition_test.cc convolution_test.cc planar_convolution_test.cc pooling_test.cc
    general_convolution_test.cc look_up_test.cc rescaling_test.cc tiled_convolution_test.cc
    block_transfer_test.cc drivers/requantizer_test.cc testing/cases.cc)

add_subdirectory(language)
add_subdirectory(pixels)
