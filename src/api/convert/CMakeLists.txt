npuforge_library(convert
  SOURCES
    arithmetic.cc convert.cc exporter.cc functions.cc movement.cc quantization.cc quantized.cc
    resizing.cc rows.cc softmax.cc windows.cc
  EXPORTS convert.h
  DEPENDS npuforge::compile
  USES npuforge::reference npuforge::tosa_import)
