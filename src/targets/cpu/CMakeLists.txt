npuforge_library(cpu
  SOURCES cpu_host.cc float_shortcuts.cc integer_shortcuts.cc
  DEPENDS npuforge::runtime
  USES npuforge::reference)
# Their loops are worth vectorising.
set_source_files_properties(float_shortcuts.cc integer_shortcuts.cc PROPERTIES COMPILE_OPTIONS -O3)
