# Each folder here has fuzzers, and a seeds.py with their first inputs: see tools/fuzz.py.
npuforge_library(fuzzing
  SOURCES fuzzing.cc
  DEPENDS npuforge::base)

npuforge_add_folders(tests/fuzz)
