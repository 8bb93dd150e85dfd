npuforge_library(numeric
  SOURCES
    convert.cc element_type.cc fixed_point.cc float16.cc float8.cc rescale.cc scalar.cc values.cc
  EXPORTS element_type.h short_floats.h
  DEPENDS npuforge::base
  TESTS numeric_test.cc scalar_test.cc)
# The conversion loops are worth vectorising.
npuforge_source_options(SOURCES values.cc OPTIONS -O3)
