#include "network.h"

#include "ir/rescales.h"
#include "ir/verifier.h"
#include "targets/rockchip/compile/backend.h"
#include "targets/rockchip/hw/job.h"
#include "targets/rockchip/sim/simulator.h"

namespace npuforge::rockchip {

runtime::Program compile_for_the_npu(const ir::Graph& graph, const TilingOptions& tiling,
                                     bool keep_tensors) {
  return compiler::compile(graph, std::string(kTarget), compile::make_backend(tiling).get(),
                           {.keep_tensors = keep_tensors});
}

test::Tensors run_on_the_simulator(const runtime::Program& program, const test::Tensors& inputs) {
  kernels::Workspace workspace(1);
  return test::run_program(program, make_simulator(workspace).get(), inputs);
}

TilingOptions any_tiling(test::Random& random) {
  const auto bound = [&] { return random.chance(0.4) ? random.between(1, 9) : INT32_MAX; };
  return {random.between(1, kCores), bound(), bound()};
}

size_t count_jobs(const runtime::Program& program) {
  return std::ranges::count_if(program.steps, [](const runtime::Step& step) {
    return std::holds_alternative<runtime::DeviceJob>(step.work);
  });
}

size_t count_tasks(const runtime::Program& program) {
  size_t tasks = 0;
  for (const runtime::Step& step : program.steps) {
    if (const auto* job = std::get_if<runtime::DeviceJob>(&step.work))
      tasks += Job::decode(program.buffers[job->commands].contents.view()).serial_order().size();
  }
  return tasks;
}

void expect_within_one_step(const ir::Graph& graph, const test::Tensors& inputs,
                            const TilingOptions& tiling) {
  kernels::Workspace workspace(1);
  const std::unique_ptr<runtime::Device> device = make_simulator(workspace);
  const runtime::Program kept = compile_for_the_npu(graph, {}, true);
  const std::vector<int> errors = test::errors_by_layer(graph, kept, *device, inputs);
  for (size_t i = 0; i < errors.size(); ++i) {
    EXPECT_LE(errors[i], kept.operators[i].on_npu ? 1 : 0)
        << "operator " << i << ", " << kept.operators[i].type;
  }
  EXPECT_TRUE(run_on_the_simulator(compile_for_the_npu(graph, tiling), inputs) ==
              run_on_the_simulator(kept, inputs))
      << tiling.cores << " cores, tiles of " << tiling.most_rows << "x" << tiling.most_columns;
}

ir::Tensor Network::like(ir::TensorId id, double scale) {
  const ElementType type = (*this)[id].type;
  return {.type = type,
          .quantization = {{static_cast<float>(scale)},
                           {random_.between(0, 255) + numeric::lowest_8_bit(type)}}};
}

void Network::spread_scales(ir::TensorId output, double spread) {
  // The builder makes a layer's weights, its biases and its output in a row.
  ir::Tensor& weights = (*this)[output - 2];
  const int32_t channels = (*this)[output].shape.back();
  ir::Quantization& quantization = weights.quantization;
  quantization.axis = weights.shape[0] == channels ? 0 : 3;
  quantization.zero_points.assign(channels, weights.zero_point());
  quantization.scales.assign(channels, weights.scale());
  for (float& scale : quantization.scales) {
    if (random_.chance(0.3)) scale *= static_cast<float>(random_.magnitude(1 / spread, spread));
  }
}

ir::TensorId Network::combine(ir::Combine::Rule rule, ir::TensorId first, ir::TensorId second,
                              ir::RealRange activation) {
  const ir::Tensor a = (*this)[first];
  const ir::Tensor b = (*this)[second];
  const bool multiplies = rule == ir::Combine::Rule::kProduct;
  const double product = double{a.scale()} * b.scale();
  const ir::Tensor output =
      like(first, (multiplies ? 80 * product : std::max(a.scale(), b.scale())) *
                      random_.magnitude(0.5, 2));
  const ir::Combine operation =
      multiplies ? ir::Combine{rule, 0, {}, {{ir::rounding_twice(product / output.scale())}}}
                 : ir::at_common_scale(a, b, output, rule, activation);
  return append(operation, {first, second}, output, activation);
}

ir::TensorId Network::map(ir::TensorId input) {
  const ir::Tensor table{.type = (*this)[input].type,
                         .shape = {256},
                         .constant = base::SharedBytes(random_.bytes(256))};
  return append(ir::Map{}, {input, tensor(table)}, like(input, (*this)[input].scale()));
}

ir::TensorId Network::requantize(ir::TensorId input, ir::RealRange activation) {
  return append(ir::Quantize{}, {input},
                like(input, (*this)[input].scale() * random_.magnitude(0.3, 3)), activation);
}

ir::TensorId Network::constant(ir::Shape shape, ir::TensorId like) {
  ir::Tensor value = (*this)[like];
  value.shape = std::move(shape);
  value.constant = base::SharedBytes(random_.bytes(value.bytes()));
  return tensor(std::move(value));
}

ir::TensorId Network::concatenate(std::vector<ir::TensorId> parts, int32_t axis) {
  const ir::Tensor first = (*this)[parts[0]];
  return append(ir::Concatenate{axis}, std::move(parts),
                {.type = first.type, .quantization = first.quantization});
}

ir::RealRange Network::any_activation() {
  return random_.one_of<ir::RealRange>({{}, {}, {0}, {0, 6}, {0, 1}, {-1, 1}});
}

ir::Graph Network::finish(std::vector<ir::TensorId> outputs) {
  ir::Graph graph = GraphBuilder::finish(std::move(outputs));
  for (ir::Operator& op : graph.operators) {
    const ir::Node node(graph.tensors, op);
    std::visit(
        [&](auto& kind) {
          if constexpr (requires { kind.epilogue; }) {
            if (!node.is_one_of<ir::Conv2d, ir::DepthwiseConv2d, ir::FullyConnected>()) return;
            kind.epilogue.rescales = ir::weighted_rescales(node.input(), node.input(1),
                                                           node.output(), ir::rounding_twice);
          }
        },
        op.operation);
  }
  ir::verify(graph);
  return graph;
}

ir::Graph Network::check(std::vector<ir::TensorId> outputs) {
  ir::Graph graph = finish(std::move(outputs));
  for (const runtime::SourceOperator& op : compile_for_the_npu(graph).operators)
    EXPECT_TRUE(op.on_npu) << op.type << ": " << op.reason;
  const TilingOptions tiling = any_tiling(random_);
  expect_within_one_step(graph, test::random_inputs(graph, random_), tiling);
  return graph;
}

}  // namespace npuforge::rockchip
