// Seeded float32 graphs, run on the simulated RK3588 and held against the reference.
#pragma once

#include "graphs/execution.h"
#include "graphs/graph_builder.h"
#include "targets/rockchip/compile/tiling.h"

namespace npuforge::test {

/// Inputs and weights are exact in float16, so that only the NPU's own roundings are left.
class FloatGraph {
 public:
  explicit FloatGraph(Random& random) : random_(random), builder_(random) {}

  /// With values up to `largest` in magnitude, which is a power of two.
  ir::TensorId input(const ir::Shape& shape, float largest = 1);
  ir::TensorId constant(const ir::Shape& shape, float largest = 1);
  ir::TensorId input_of(const ir::Shape& shape, const std::vector<float>& values);
  ir::TensorId constant_of(const ir::Shape& shape, const std::vector<float>& values);
  ir::TensorId scalar(float value) { return constant_of({1}, {value}); }

  ir::TensorId apply(ir::Operation operation, std::vector<ir::TensorId> inputs);
  ir::TensorId apply(ir::Function function, std::vector<ir::TensorId> inputs);
  /// Its sums are about as large as its input.
  ir::TensorId convolution(ir::TensorId image, const LayerSpec& spec);
  /// Of the last dimension, as importers give it: a convolution between reshapes.
  ir::TensorId fully_connected(ir::TensorId values, int outputs);
  ir::TensorId product(ir::TensorId left, ir::TensorId right);

  ir::Shape shape_of(ir::TensorId id) { return builder_[id].shape; }

  /// These end the graph. The first draws the tiles and the cores.
  runtime::Program compile(std::vector<ir::TensorId> outputs);
  runtime::Program compile(std::vector<ir::TensorId> outputs,
                           const rockchip::compile::TilingOptions& options);

  /// Each of the `roundings` to float16 on the way may err by 2^-11 of the largest value in the
  /// reference's outputs, or of 1. The NPU's memory starts full of NaN.
  void expect_like_reference(runtime::Program program, double roundings) const;

 private:
  std::vector<float> draw(const ir::Shape& shape, float largest);

  Random& random_;
  GraphBuilder builder_;
  ir::Graph graph_;
  Tensors inputs_;
};

void expect_all_on_npu(const runtime::Program& program);
int count_submits(const runtime::Program& program);
int count_tasks(const runtime::Program& program);

}  // namespace npuforge::test
