npuforge_library(tflite
  SOURCES
    activation_readers.cc arithmetic_readers.cc file_options.cc graph_reader.cc importer.cc
    layer_readers.cc litert_arithmetic.cc litert_functions.cc lowering.cc movement_readers.cc
    operator_names.cc operator_readers.cc slice_readers.cc vision_readers.cc
  DEPENDS npuforge::ir)
npuforge_schema(tflite tflite.fbs)
