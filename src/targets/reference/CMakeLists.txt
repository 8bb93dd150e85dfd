npuforge_library(reference
  SOURCES
    descriptions.cc elementwise.cc float_functions.cc fourier.cc images.cc integer_functions.cc
    movement.cc products.cc quantized.cc real.cc rearrangement.cc reduction.cc reference_host.cc
    rescale.cc sharing.cc softmax.cc strided_walk.cc
  DEPENDS npuforge::runtime
  TESTS strided_walk_test.cc)
# Their loops over a chunk of values are worth vectorising.
npuforge_source_options(SOURCES float_functions.cc images.cc integer_functions.cc
  OPTIONS -O3 -fno-math-errno -fno-trapping-math)
