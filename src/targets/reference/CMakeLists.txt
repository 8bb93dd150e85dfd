npuforge_library(reference
  SOURCES
    descriptions.cc detection.cc elementwise.cc evaluation.cc float_functions.cc fourier.cc
    images.cc integer_functions.cc interpolation.cc movement.cc normalization.cc products.cc
    quantized.cc real.cc rearrangement.cc reduction.cc reference_host.cc requantization.cc
    rescale.cc sharing.cc softmax.cc strided_walk.cc
  DEPENDS npuforge::runtime
  TESTS strided_walk_test.cc)
# Their loops over a chunk of values are worth vectorising.
npuforge_source_options(
  SOURCES detection.cc float_functions.cc images.cc integer_functions.cc interpolation.cc real.cc
  OPTIONS -O3 -fno-math-errno -fno-trapping-math)
