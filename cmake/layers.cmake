# The layers of docs/architecture.md, enforced by the compiler.
#
# `src/` is on no include path. Each library gets a private tree of symbolic links that shows its own
# folder alone, and passes that tree on to the libraries that declare it in DEPENDS. Including a
# header of any other folder is then a "file not found".

function(_npuforge_expose target source include_path)
  set(link "${PROJECT_BINARY_DIR}/layers/${target}/${include_path}")
  cmake_path(GET link PARENT_PATH parent)
  file(MAKE_DIRECTORY "${parent}")
  file(CREATE_LINK "${source}" "${link}" SYMBOLIC)
endfunction()

# Lets `target`, and what depends on it, include the headers of the current folder.
function(npuforge_expose_folder target name)
  file(RELATIVE_PATH folder "${PROJECT_SOURCE_DIR}" "${CMAKE_CURRENT_SOURCE_DIR}")
  string(REGEX REPLACE "^(src|tests)/" "" folder "${folder}")
  _npuforge_expose(${name} "${CMAKE_CURRENT_SOURCE_DIR}" "${folder}")
  target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/layers/${name}>")
endfunction()

# Parsing the standard headers again for each source would be a third of the build. clang-tidy runs
# without them, so a source still has to include what it uses.
set(_npuforge_common_headers
  <algorithm> <array> <cmath> <filesystem> <functional> <map> <memory> <numeric> <optional> <set>
  <span> <string> <variant> <vector> <fmt/core.h>)

function(_npuforge_precompile name)
  set(source "${PROJECT_BINARY_DIR}/empty.cc")
  file(CONFIGURE OUTPUT "${source}" CONTENT "")
  add_library(${name} OBJECT "${source}")
  target_link_libraries(${name} PRIVATE fmt::fmt)
  target_precompile_headers(${name} PRIVATE ${_npuforge_common_headers} ${ARGN})
endfunction()

_npuforge_precompile(library_headers)
if(NPUFORGE_TESTS)
  find_package(GTest REQUIRED GLOBAL)
  _npuforge_precompile(test_headers <random> <gmock/gmock.h>)
  target_link_libraries(test_headers PRIVATE GTest::gmock)
  # Tests spend their time in the product; optimising their own code only slows the build. They take
  # -fPIC because a precompiled header serves only code of its own kind.
  set(_npuforge_test_options -O1 -fPIC)
  target_compile_options(test_headers PRIVATE ${_npuforge_test_options})
  add_custom_target(unit_tests)
  add_custom_target(fuzzers)
endif()

# Compiles some sources of the current folder with more options, which precompiled headers lack.
function(npuforge_source_options)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "" "SOURCES;OPTIONS")
  set_source_files_properties(${arg_SOURCES} PROPERTIES
    COMPILE_OPTIONS "${arg_OPTIONS}" SKIP_PRECOMPILE_HEADERS ON)
endfunction()

# Makes the library npuforge_<name> of the current folder.
#   DEPENDS  libraries whose headers appear in this one's headers
#   USES     libraries that only its sources need
#   EXPORTS  headers of include/npuforge/ that it implements
#   TESTS    test sources, which may also use TEST_USES
function(npuforge_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;DEPENDS;USES;EXPORTS;TESTS;TEST_USES")
  set(target npuforge_${name})
  add_library(${target} STATIC ${arg_SOURCES})
  add_library(npuforge::${name} ALIAS ${target})
  target_link_libraries(${target} PUBLIC ${arg_DEPENDS} PRIVATE ${arg_USES})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  target_precompile_headers(${target} REUSE_FROM library_headers)

  npuforge_expose_folder(${target} ${name})
  foreach(header IN LISTS arg_EXPORTS)
    _npuforge_expose(${name} "${PROJECT_SOURCE_DIR}/include/npuforge/${header}" "npuforge/${header}")
  endforeach()

  if(arg_TESTS)
    npuforge_test(${name} SOURCES ${arg_TESTS} USES ${target} ${arg_USES} ${arg_TEST_USES})
  endif()
endfunction()

# Makes the test program <name>_test, and a CTest entry for each test in it.
function(npuforge_test name)
  if(NOT NPUFORGE_TESTS)
    return()
  endif()
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  add_executable(${name}_test ${arg_SOURCES})
  target_link_libraries(${name}_test PRIVATE ${arg_USES} npuforge::test_support)
  target_compile_options(${name}_test PRIVATE ${_npuforge_test_options} ${npuforge_no_coverage})
  target_precompile_headers(${name}_test REUSE_FROM test_headers)
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
  add_dependencies(unit_tests ${name}_test)
  gtest_discover_tests(${name}_test TEST_PREFIX "${name}." DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES)
endfunction()

# Makes the libFuzzer program fuzz/<name>. Other builds only compile its sources, for the linter.
function(npuforge_fuzzer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  set(target ${name}_fuzzer)
  if(NPUFORGE_SANITIZERS MATCHES fuzzer)
    add_executable(${target} ${arg_SOURCES})
    target_link_options(${target} PRIVATE -fsanitize=fuzzer)
    set_target_properties(${target} PROPERTIES
      OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/fuzz")
  else()
    add_library(${target} OBJECT ${arg_SOURCES})
  endif()
  target_link_libraries(${target} PRIVATE ${arg_USES} npuforge::fuzzing)
  target_compile_options(${target} PRIVATE -fPIC)
  target_precompile_headers(${target} REUSE_FROM library_headers)
  add_dependencies(fuzzers ${target})
endfunction()

# Generates <schema>_generated.h for the sources of one library.
function(npuforge_schema name schema)
  cmake_path(GET schema STEM stem)
  set(folder "${PROJECT_BINARY_DIR}/generated/${name}")
  add_custom_command(
    OUTPUT "${folder}/${stem}_generated.h"
    COMMAND ${FLATC} --cpp --scoped-enums -o "${folder}" "${CMAKE_CURRENT_SOURCE_DIR}/${schema}"
    DEPENDS "${schema}")
  target_sources(npuforge_${name} PRIVATE "${folder}/${stem}_generated.h")
  target_include_directories(npuforge_${name} SYSTEM PRIVATE "${folder}")
  target_link_libraries(npuforge_${name} PRIVATE flatbuffers::flatbuffers)
endfunction()

# Adds every folder of `parent` that has a CMakeLists.txt.
function(npuforge_add_folders parent)
  file(GLOB lists CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/${parent}/*/CMakeLists.txt")
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory("${folder}")
  endforeach()
endfunction()
