npuforge_library(convert
  SOURCES arithmetic.cc convert.cc exporter.cc quantization.cc softmax.cc
  EXPORTS convert.h
  DEPENDS npuforge::base
  USES npuforge::reference npuforge::tflite npuforge::tosa_import)
