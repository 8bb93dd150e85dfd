npuforge_library(rockchip_compile
  SOURCES
    backend.cc cbuf.cc limits.cc linker.cc lowering.cc schedule.cc slicing.cc stage_encoder.cc
    task_encoder.cc tiling.cc transfers.cc weights.cc work.cc

    float_averages.cc float_chain.cc float_convolutions.cc float_elementwise.cc float_limits.cc
    float_operands.cc float_products.cc float_sums.cc

    convolution_works.cc copies.cc movement.cc movement_limits.cc

    int8_arithmetic.cc int8_average.cc int8_epilogue.cc int8_limits.cc int8_pointwise.cc
    int8_weighted.cc
  DEPENDS npuforge::rockchip_hw npuforge::compiler)
