npuforge_library(dataflow
  SOURCES
    app_runner.cc application.cc devices.cc
  EXPORTS dataflow.h host_kernel.h short_floats.h
  DEPENDS npuforge::run
  USES npuforge::xdna_driver npuforge::xdna_sim npuforge::xdna_vendor)
