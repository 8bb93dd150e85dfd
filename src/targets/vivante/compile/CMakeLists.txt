npuforge_library(vivante_compile
  SOURCES
    addition.cc backend.cc coefficient_encoder.cc convolution.cc emitter.cc huffman_encoder.cc
    limits.cc lowering.cc nn_job.cc padding.cc plain_coefficients.cc run_table.cc tiling.cc
    tp_jobs.cc transfers.cc
  DEPENDS npuforge::vivante_hw npuforge::compiler)
