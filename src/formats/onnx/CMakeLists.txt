find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)

npuforge_library(onnx
  SOURCES
    arithmetic.cc attention_readers.cc builder.cc call.cc einsum_reader.cc elementwise_readers.cc
    external_data.cc importer.cc index_readers.cc input_shapes.cc integer_readers.cc
    layer_readers.cc model_file.cc movement_readers.cc pool_readers.cc quantization_readers.cc
    reduction_readers.cc resize_readers.cc shape_readers.cc tensor_reader.cc value.cc window.cc
  EXPORTS outline.h
  DEPENDS npuforge::ir)
target_include_directories(npuforge_onnx SYSTEM PRIVATE "${PROTOZERO_INCLUDE_DIR}")
