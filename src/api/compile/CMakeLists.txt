npuforge_library(compile
  SOURCES model.cc
  EXPORTS model.h outline.h
  DEPENDS npuforge::run
  USES npuforge::onnx npuforge::reference npuforge::rockchip_compile npuforge::tflite
    npuforge::tosa_import npuforge::vivante_compile)
