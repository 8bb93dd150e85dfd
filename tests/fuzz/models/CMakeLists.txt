npuforge_library(model_fuzzing
  SOURCES choices.cc exercise.cc
  DEPENDS npuforge::compile npuforge::fuzzing npuforge::runtime
  USES npuforge::convert npuforge::tosa)

npuforge_fuzzer(tflite SOURCES tflite_fuzzer.cc USES npuforge::model_fuzzing)
npuforge_fuzzer(onnx SOURCES onnx_fuzzer.cc USES npuforge::model_fuzzing)
npuforge_fuzzer(tosa SOURCES tosa_fuzzer.cc USES npuforge::model_fuzzing npuforge::tosa_import)
npuforge_fuzzer(npuf SOURCES npuf_fuzzer.cc USES npuforge::model_fuzzing PkgConfig::xxhash)
npuforge_fuzzer(npy SOURCES npy_fuzzer.cc USES npuforge::labels npuforge::npy)
