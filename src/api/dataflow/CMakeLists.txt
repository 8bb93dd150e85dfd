npuforge_library(dataflow
  SOURCES
    app_runner.cc application.cc devices.cc side_files.cc
    file_disassembly.cc file_inspection.cc file_kinds.cc
  EXPORTS dataflow.h host_kernel.h short_floats.h xdna_files.h
  DEPENDS npuforge::run
  USES npuforge::xdna_driver npuforge::xdna_sim npuforge::xdna_vendor)
