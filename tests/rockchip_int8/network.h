// Seeded quantised graphs with every layer that the RK3588 takes, and what they are held to.
#pragma once

#include "graphs/execution.h"
#include "graphs/graph_builder.h"
#include "support/testing.h"
#include "targets/rockchip/compile/tiling.h"

namespace npuforge::rockchip {

using compile::TilingOptions;

runtime::Program compile_for_the_npu(const ir::Graph& graph, const TilingOptions& tiling = {},
                                     bool keep_tensors = false);

test::Tensors run_on_the_simulator(const runtime::Program& program, const test::Tensors& inputs);
TilingOptions any_tiling(test::Random& random);

size_t count_jobs(const runtime::Program& program);
size_t count_tasks(const runtime::Program& program);

/// Each layer by itself is within a step of the reference, and the program in one piece, cut into
/// tiles as asked, gives the bytes of those layers.
void expect_within_one_step(const ir::Graph& graph, const test::Tensors& inputs,
                            const TilingOptions& tiling = {});

class Network : public test::GraphBuilder {
 public:
  explicit Network(test::Random& random)
      : Network(random, random.one_of({ElementType::kInt8, ElementType::kUint8})) {}
  Network(test::Random& random, ElementType type) : GraphBuilder(random, type), random_(random) {}

  /// Gives the weights of the layer that made `output` a scale for each channel, up to `spread`
  /// times the one that they have.
  void spread_scales(ir::TensorId output, double spread);
  ir::TensorId combine(ir::Combine::Rule rule, ir::TensorId first, ir::TensorId second,
                       ir::RealRange activation = {});
  /// A table of noise.
  ir::TensorId map(ir::TensorId input);
  ir::TensorId requantize(ir::TensorId input, ir::RealRange activation = {});
  ir::TensorId constant(ir::Shape shape, ir::TensorId like);
  ir::TensorId concatenate(std::vector<ir::TensorId> parts, int32_t axis);

  /// Mostly none, RELU or RELU6.
  ir::RealRange any_activation();
  /// Verifies the graph.
  ir::Graph finish(std::vector<ir::TensorId> outputs);
  /// All layers are on the NPU and `expect_within_one_step`, with any tiling on any cores.
  ir::Graph check(std::vector<ir::TensorId> outputs);

 private:
  ir::Tensor like(ir::TensorId id, double scale);

  test::Random& random_;
};

}  // namespace npuforge::rockchip
