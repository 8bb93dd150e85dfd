if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  set(x86_sources avx2.cc)
  npuforge_source_options(SOURCES avx2.cc OPTIONS -mavx2)
endif()
# Processors without tuned kernels run the plain ones, which the compiler can vectorise.
npuforge_source_options(SOURCES plain.cc OPTIONS -O3)

npuforge_library(pixel_kernels
  SOURCES pixel_kernels.cc plain.cc ${x86_sources}
  USES npuforge::kernels
  TESTS pixel_kernels_test.cc)
