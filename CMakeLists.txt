cmake_minimum_required(VERSION 3.25)
project(npuforge VERSION 0.1.0 LANGUAGES CXX)

option(NPUFORGE_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(NPUFORGE_PYTHON "Build the Python extension; Python_EXECUTABLE needs nanobind" OFF)
set(NPUFORGE_SANITIZERS "" CACHE STRING "What to build with, as clang's -fsanitize spells it")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
# Contraction would make float results depend on whether the processor has a fused multiply-add.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -ffp-contract=off)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
# Debian 12 spells the package differently from later releases.
find_package(FlatBuffers REQUIRED NAMES FlatBuffers Flatbuffers flatbuffers)
# Not the package's own target, which a cross-build cannot run.
find_program(FLATC flatc REQUIRED)

include(cmake/sanitizers.cmake)
include(cmake/layers.cmake)

if(NPUFORGE_TESTS)
  enable_testing()
  include(GoogleTest)
endif()

# From the bottom up: see docs/architecture.md.
add_subdirectory(src/base)
add_subdirectory(src/numeric)
add_subdirectory(src/kernels)
add_subdirectory(src/ir)
npuforge_add_folders(src/formats)
add_subdirectory(src/runtime)
add_subdirectory(src/compiler)
add_subdirectory(src/targets/reference)
add_subdirectory(src/targets/cpu)
add_subdirectory(src/targets/vivante)
add_subdirectory(src/targets/rockchip)
add_subdirectory(src/targets/xdna)
npuforge_add_folders(src/llm)
npuforge_add_folders(src/api)
npuforge_add_folders(src/apps)
add_subdirectory(examples/classify)

if(NPUFORGE_TESTS)
  npuforge_add_folders(tests)
  add_subdirectory(bench)
endif()

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/install.cmake)
endif()
