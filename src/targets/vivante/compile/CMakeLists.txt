npuforge_library(vivante_compile
  SOURCES
    addition.cc averages.cc backend.cc channel_groups.cc coefficient_encoder.cc convolution.cc
    emitter.cc huffman_encoder.cc job_builder.cc kinds.cc layer_jobs.cc limits.cc lowering.cc
    nn_job.cc padding.cc plain_coefficients.cc ranges.cc run_table.cc table.cc tiling.cc
    tp_jobs.cc transfers.cc
  DEPENDS npuforge::vivante_hw npuforge::compiler)
