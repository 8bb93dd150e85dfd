// Graphs as an importer spells them, and the comparison of a Graph with its simplified form.
#pragma once

#include <string>
#include <vector>

#include "ir/graph.h"
#include "support/random.h"

namespace npuforge::test {

using Id = ir::TensorId;

struct ConvolutionSpec {
  int32_t outputs = 4;  ///< channels; of a depthwise layer, the multiplier
  int32_t taps = 1;
  int32_t stride = 1;
  int32_t pad = 0;
  ir::Convolution::Form form = ir::Convolution::Form::kDense;
};

/// Values are of about the size 1.
class LiteralGraph {
 public:
  explicit LiteralGraph(Random& random) : random_(random) {}

  Id input(ir::Shape shape, ir::Tensor like = {});
  Id tensor(ir::Tensor tensor);
  Id constant(ir::Shape shape, const std::vector<float>& values);
  Id random_constant(const ir::Shape& shape, float size = 1);
  Id scalar(float value) { return constant({}, {value}); }

  /// The result is float32, or as `like`.
  Id apply(ir::Operation operation, std::vector<Id> inputs, ir::Tensor like = {});
  Id apply(ir::Function function, std::vector<Id> inputs, ir::Tensor like = {});
  Id add(Id first, Id second) { return apply(ir::Add{}, {first, second}); }
  Id multiply(Id first, Id second) { return apply(ir::Function::kMultiply, {first, second}); }
  Id clamp(Id id, float min, float max);
  Id quantize(Id id, const ir::Tensor& like);
  /// A Quantize and a Dequantize.
  Id pair(Id id, const ir::Tensor& like) { return apply(ir::Dequantize{}, {quantize(id, like)}); }
  Id reshape(Id id, ir::Shape shape);
  Id transpose(Id id, std::vector<int32_t> order);
  Id slice(Id id, int32_t axis, int32_t start, int32_t size);
  /// Of stacks of matrices with any number of leading dimensions.
  Id product(Id left, Id right);

  /// An operation on NHWC between the Transposes from and to NCHW.
  Id spatial(ir::Operation operation, std::vector<Id> inputs);
  /// These take NCHW images.
  ir::Shape weight_shape(Id image, const ConvolutionSpec& spec) const;
  Id convolve(Id image, const ConvolutionSpec& spec, Id weights, Id bias);
  Id convolve(Id image, const ConvolutionSpec& spec);
  /// Over the last dimension.
  Id project(Id rows, Id weights, Id bias);

  ir::Shape shape(Id id) const { return graph_.tensors[id].shape; }
  ir::Graph finish(std::vector<Id> outputs) const;

 private:
  Random& random_;
  ir::Graph graph_;
};

/// Verifies the result, and expects it to have the same ports.
ir::Graph simplified(const ir::Graph& graph);

/// On random inputs, floats agree to within 1e-4 of the largest, and 8-bit values to within
/// `steps`.
void expect_same_results(const ir::Graph& expected, const ir::Graph& actual, Random& random,
                         int steps = 0);

/// The names of the operations, but for those of Reshapes.
std::vector<std::string> operations(const ir::Graph& graph);
std::string listing(const ir::Graph& graph);

}  // namespace npuforge::test
