npuforge_library(tflite
  SOURCES
    activation_readers.cc arithmetic_readers.cc file_options.cc graph_reader.cc importer.cc
    layer_readers.cc litert_arithmetic.cc litert_functions.cc lowering.cc
    movement_readers.cc operator_names.cc operator_readers.cc slice_readers.cc sparse_tensors.cc
    vision_readers.cc
  EXPORTS outline.h
  DEPENDS npuforge::ir)
npuforge_schema(tflite tflite.fbs)
# Reading a FlexBuffer would otherwise link a part of Debian's libflatbuffers.a that no shared
# library can hold. It serves only numbers that are stored as text, which the reader refuses.
npuforge_source_options(SOURCES vision_readers.cc OPTIONS -DFLATBUFFERS_LOCALE_INDEPENDENT=0)
