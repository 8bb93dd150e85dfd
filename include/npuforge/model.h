// Reading and compiling models. Link npuforge::compile.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "npuforge/outline.h"
#include "npuforge/program.h"

namespace npuforge {

namespace ir {
struct Graph;
}

struct LoadOptions {
  /// For what an ONNX model leaves open: the whole shape of the input of that name, or the one size
  /// of the dimensions of that name. The empty name stands for a model's only input.
  std::map<std::string, std::vector<int32_t>> input_shapes;
  /// Shapes of data for the first inputs, as from `sample_shapes`. They settle only what is still
  /// open. An empty shape or a size of 0 says nothing.
  std::vector<std::vector<int32_t>> sample_shapes;
  /// Copies the model and its external data, so that their files may change afterwards.
  bool copy_files = false;
};

struct CompileOptions {
  std::string target = "cpu";  ///< one of `targets()`
  /// A run fails once its loops together have been through this many iterations.
  int32_t max_loop_iterations = 1'000'000;
  /// Gives every layer steps of its own and every tensor a place of its own, as `compare` needs.
  bool keep_tensors = false;
  /// As in `ImageOptions`. They change no step: the Program keeps them for those who feed it
  /// images, such as `npuforge run` and `rknn_inputs_set`.
  std::vector<float> image_mean;
  std::vector<float> image_deviation;
  /// How many of the RK3588's three cores share each layer. Other targets have one.
  int32_t cores = 1;
};

/// How people spell a `Model::format`: "TFLite" for "tflite".
std::string_view title_of_format(std::string_view format);

/// For a .tflite or .onnx file, also one that `Model::load` refuses for its operators or its open
/// dimensions. Nothing for a .tosa file.
std::optional<ModelOutline> outline_model(const std::string& path);

/// A model that has been read and verified. Immutable and cheap to copy.
class Model {
 public:
  /// Reads a .tflite, .onnx or .tosa file. It stays mapped for as long as the Model or a Program of
  /// it lives.
  static Model load(const std::string& path);
  static Model load(const std::string& path, const LoadOptions& options);
  /// Copies the bytes of such a file. `name` stands for it in messages.
  static Model parse(std::span<const uint8_t> bytes, const std::string& name);
  static Model parse(std::span<const uint8_t> bytes, const std::string& name,
                     const LoadOptions& options);

  /// "tflite", "onnx" or "tosa"
  const std::string& format() const { return format_; }
  std::vector<TensorInfo> inputs() const;
  std::vector<TensorInfo> outputs() const;
  /// As the CPU would run them.
  std::vector<OperatorInfo> operators() const;

  /// Whatever the target's NPU cannot run goes to the CPU, and `Program::operators` says why.
  Program compile(const CompileOptions& options = {}) const;

  /// For npuforge's own libraries. `graph` is verified; `path` names the model in messages.
  Model(std::string path, std::shared_ptr<const ir::Graph> graph, std::string format = "tflite")
      : path_(std::move(path)), graph_(std::move(graph)), format_(std::move(format)) {}
  const std::string& path() const { return path_; }
  const ir::Graph& graph() const { return *graph_; }

 private:
  std::string path_;
  std::shared_ptr<const ir::Graph> graph_;
  std::string format_;
};

}  // namespace npuforge
