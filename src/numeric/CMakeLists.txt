npuforge_library(numeric
  SOURCES convert.cc element_type.cc float16.cc float8.cc values.cc rescale.cc
  EXPORTS element_type.h
  DEPENDS npuforge::base
  TESTS numeric_test.cc)
# The conversion loops are worth vectorising.
set_source_files_properties(values.cc PROPERTIES COMPILE_OPTIONS -O3)
