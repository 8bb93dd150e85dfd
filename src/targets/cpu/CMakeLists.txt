npuforge_library(cpu
  SOURCES cpu_host.cc float_shortcuts.cc integer_shortcuts.cc line_shortcuts.cc
  DEPENDS npuforge::runtime
  USES npuforge::reference
  TESTS cpu_host_test.cc)
# Their loops are worth vectorising.
npuforge_source_options(SOURCES float_shortcuts.cc integer_shortcuts.cc OPTIONS -O3)
