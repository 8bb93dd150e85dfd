npuforge_library(compile
  SOURCES model.cc
  EXPORTS model.h
  DEPENDS npuforge::run
  USES npuforge::onnx npuforge::reference npuforge::rockchip_compile npuforge::rockchip_vendor
    npuforge::tflite npuforge::tosa_import npuforge::vivante_compile npuforge::vivante_vendor)
