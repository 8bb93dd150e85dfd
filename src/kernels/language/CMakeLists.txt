if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  set(x86_sources avx2.cc avx512.cc)
  npuforge_source_options(SOURCES avx2.cc OPTIONS -mavx2 -mfma -mf16c)
  npuforge_source_options(SOURCES avx512.cc OPTIONS -mavx512bw -mavx512vnni)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  set(neon_sources neon.cc neon_dot.cc)
  npuforge_source_options(SOURCES neon_dot.cc OPTIONS -march=armv8.2-a+dotprod)
endif()

npuforge_library(language_kernels
  SOURCES language_kernels.cc panels.cc portable.cc ${x86_sources} ${neon_sources}
  USES npuforge::kernels
  TESTS language_kernels_test.cc)
