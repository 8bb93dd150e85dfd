npuforge_library(rockchip_compile
  SOURCES
    backend.cc cbuf.cc limits.cc linker.cc lowering.cc schedule.cc slicing.cc stage_encoder.cc
    task_encoder.cc tiling.cc transfers.cc weights.cc work.cc

    float_layers.cc

    int8_layers.cc
  DEPENDS npuforge::rockchip_hw npuforge::compiler)
