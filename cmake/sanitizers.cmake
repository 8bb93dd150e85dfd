# The options of a build with NPUFORGE_SANITIZERS, which needs clang.

if(NOT NPUFORGE_SANITIZERS)
  return()
endif()

add_compile_options(-O1 -gline-tables-only -fno-omit-frame-pointer
  -fsanitize=${NPUFORGE_SANITIZERS} -fno-sanitize-recover=all)
add_compile_definitions(_GLIBCXX_ASSERTIONS)
add_link_options(-fsanitize=${NPUFORGE_SANITIZERS} -fuse-ld=lld)
# With a time in it, ccache could never use a precompiled header again.
add_compile_options("SHELL:-Xclang -fno-pch-timestamp")

# All that this part of ThreadSanitizer holds is an operator new, and the tests have their own.
if(NPUFORGE_SANITIZERS STREQUAL thread)
  add_link_options(-fno-sanitize-link-c++-runtime)
endif()

if(NPUFORGE_SANITIZERS MATCHES fuzzer)
  set(npuforge_no_coverage
    -fno-sanitize-coverage=inline-8bit-counters,pc-table,trace-cmp,indirect-calls,stack-depth)
endif()
