npuforge_library(vivante_sim
  SOURCES
    coefficient_decoder.cc decoded_job.cc huffman_decoder.cc nn_unit.cc simulator.cc
    tp_arithmetic.cc tp_unit.cc
  DEPENDS npuforge::vivante_hw npuforge::runtime)
