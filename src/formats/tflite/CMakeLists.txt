npuforge_library(tflite
  SOURCES
    file_options.cc graph_reader.cc importer.cc litert_arithmetic.cc operator_names.cc
    operator_readers.cc
  DEPENDS npuforge::ir)
npuforge_schema(tflite tflite.fbs)
