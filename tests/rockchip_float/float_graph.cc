#include "float_graph.h"

#include <cmath>

#include "support/testing.h"
#include "targets/reference/evaluation.h"
#include "targets/rockchip/compile/backend.h"
#include "targets/rockchip/sim/simulator.h"

namespace npuforge::test {

using ir::TensorId;

std::vector<float> FloatGraph::draw(const ir::Shape& shape, float largest) {
  std::vector<float> values(ir::element_count(shape));
  for (float& value : values) value = largest * static_cast<float>(random_.between(-64, 64)) / 64;
  return values;
}

TensorId FloatGraph::input(const ir::Shape& shape, float largest) {
  return input_of(shape, draw(shape, largest));
}

TensorId FloatGraph::constant(const ir::Shape& shape, float largest) {
  return constant_of(shape, draw(shape, largest));
}

TensorId FloatGraph::input_of(const ir::Shape& shape, const std::vector<float>& values) {
  const TensorId id = builder_.input(shape);
  builder_[id].type = ElementType::kFloat32;
  builder_[id].quantization = {};
  inputs_.push_back(base::values_of<uint8_t>(base::bytes_of(values)));
  return id;
}

TensorId FloatGraph::constant_of(const ir::Shape& shape, const std::vector<float>& values) {
  return builder_.tensor(
      {.shape = shape, .constant = base::SharedBytes::copy_of(base::bytes_of(values))});
}

TensorId FloatGraph::apply(ir::Operation operation, std::vector<TensorId> inputs) {
  return builder_.append(std::move(operation), std::move(inputs), {});
}

TensorId FloatGraph::apply(ir::Function function, std::vector<TensorId> inputs) {
  return apply(ir::Elementwise{function}, std::move(inputs));
}

TensorId FloatGraph::convolution(TensorId image, const LayerSpec& spec) {
  const ir::Shape shape = shape_of(image);
  const auto [rows, columns] = spec.kernel;
  const ir::Sliding sliding = sliding_over(shape, spec);
  const auto list = [](std::array<int32_t, 2> pair) { return ir::Shape{pair[0], pair[1]}; };
  const double terms = rows * columns * (spec.depthwise ? 1 : shape[3]);
  const float largest = std::ldexp(2.0F, -std::ilogb(std::sqrt(terms)));
  const TensorId weights =
      constant(spec.depthwise ? ir::Shape{rows, columns, shape[3], spec.outputs}
                              : ir::Shape{spec.outputs, rows, columns, shape[3]},
               largest);
  const int channels = spec.outputs * (spec.depthwise ? shape[3] : 1);
  const TensorId biases = constant({random_.chance(0.2) ? 1 : channels});
  using Form = ir::Convolution::Form;
  return apply(
      ir::Convolution{spec.depthwise ? Form::kDepthwise : Form::kDense, list(sliding.stride),
                      list(sliding.dilation), list(sliding.pad_before), list(sliding.pad_after),
                      spec.activation.min, spec.activation.max},
      {image, weights, biases, scalar(0), scalar(0)});
}

TensorId FloatGraph::fully_connected(TensorId values, int outputs) {
  ir::Shape shape = shape_of(values);
  const auto rows = static_cast<int32_t>(ir::element_count(shape) / shape.back());
  const TensorId sums =
      convolution(apply(ir::Reshape{{1, 1, rows, shape.back()}}, {values}), {.outputs = outputs});
  shape.back() = outputs;
  return apply(ir::Reshape{shape}, {sums});
}

TensorId FloatGraph::product(TensorId left, TensorId right) {
  return apply(ir::MatrixProduct{}, {left, right, scalar(0), scalar(0)});
}

runtime::Program FloatGraph::compile(std::vector<TensorId> outputs) {
  const auto most = [&] { return random_.chance(0.6) ? INT32_MAX : random_.between(2, 20); };
  return compile(std::move(outputs), {random_.between(1, 3), most(), most()});
}

runtime::Program FloatGraph::compile(std::vector<TensorId> outputs,
                                     const rockchip::compile::TilingOptions& options) {
  graph_ = builder_.finish(std::move(outputs));
  return compiler::compile(graph_, "rk3588", rockchip::compile::make_backend(options).get(),
                           {.evaluator = reference::evaluate_constants});
}

void FloatGraph::expect_like_reference(runtime::Program program, double roundings) const {
  for (runtime::Buffer& buffer : program.buffers) {
    if (buffer.memory == runtime::Memory::kDevice && buffer.contents.empty())
      buffer.contents = base::SharedBytes(std::vector<uint8_t>(buffer.size, 0xFF));
  }
  kernels::Workspace workspace(1);
  const Tensors results = run_program(program, rockchip::make_simulator(workspace).get(), inputs_);
  const Tensors references = run_reference(graph_, inputs_);
  float largest = 1;
  for (const std::vector<uint8_t>& bytes : references) {
    for (const float value : base::values_of<float>(bytes))
      largest = std::max(largest, std::abs(value));
  }
  for (size_t output = 0; output < results.size(); ++output) {
    const std::vector<float> expected = base::values_of<float>(references[output]);
    const std::vector<float> actual = base::values_of<float>(results[output]);
    ASSERT_EQ(actual.size(), expected.size());
    // A hundredth of a rounding covers the order of float32 sums.
    const double tolerance = (roundings + 0.01) * 0x1p-11 * largest;
    for (size_t i = 0; i < actual.size(); ++i)
      ASSERT_NEAR(actual[i], expected[i], tolerance) << "element " << i << " of output " << output;
  }
}

void expect_all_on_npu(const runtime::Program& program) {
  for (const runtime::SourceOperator& op : program.operators)
    EXPECT_TRUE(op.on_npu || op.type == "RESHAPE") << op.type << ": " << op.reason;
}

int count_submits(const runtime::Program& program) {
  return static_cast<int>(std::ranges::count_if(program.steps, [](const runtime::Step& step) {
    return std::holds_alternative<runtime::DeviceJob>(step.work);
  }));
}

int count_tasks(const runtime::Program& program) {
  int tasks = 0;
  for (const runtime::SourceOperator& op : program.operators) tasks += static_cast<int>(op.jobs);
  return tasks;
}

}  // namespace npuforge::test
