if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  set(x86_sources avx2.cc avx512.cc)
  npuforge_source_options(SOURCES avx2.cc OPTIONS -mavx2 -mfma -mf16c)
  npuforge_source_options(SOURCES avx512.cc OPTIONS -mavx512bw -mavx512vnni)
endif()

npuforge_library(language_kernels
  SOURCES language_kernels.cc panels.cc portable.cc ${x86_sources}
  USES npuforge::kernels
  TESTS language_kernels_test.cc)
