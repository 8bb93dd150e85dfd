npuforge_library(cpu
  SOURCES broadcast_shortcuts.cc cpu_host.cc integer_shortcuts.cc line_shortcuts.cc
    row_shortcuts.cc word_shortcuts.cc
  DEPENDS npuforge::runtime
  USES npuforge::reference
  TESTS cpu_host_test.cc floats_test.cc testing.cc)
# Their loops are worth vectorising.
npuforge_source_options(
  SOURCES broadcast_shortcuts.cc integer_shortcuts.cc OPTIONS -O3 -fno-trapping-math)
