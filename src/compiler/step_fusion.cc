// Steps are visited in order, and each tries to absorb the one that made its input.
#include "compiler/step_fusion.h"

#include <algorithm>
#include <set>
#include <utility>

#include "compiler/layers.h"
#include "ir/byte_tables.h"
#include "ir/constant_parameters.h"
#include "ir/general_layer.h"
#include "ir/weighted_layer.h"
#include "numeric/values.h"

namespace npuforge::compiler {
namespace {

using ir::kByteValues;
using ir::TensorId;
using runtime::Step;

ir::Operator& operator_of(Step& step) { return std::get<ir::Operator>(step.work); }

bool is_uniform(const ir::Tensor& constant) {
  const base::ByteView bytes = constant.constant.view();
  return std::equal(bytes.begin() + static_cast<ptrdiff_t>(size_of(constant.type)), bytes.end(),
                    bytes.begin());
}

/// The one input that is no constant, if each result is the same function of its value there.
std::optional<TensorId> sole_argument(const ir::Node& node) {
  if (!node.is_one_of<ir::Map, ir::Elementwise, ir::Add, ir::Combine, ir::Quantize, ir::Dequantize,
                      ir::Cast, ir::Requantize>())
    return std::nullopt;
  if (const ir::Epilogue* epilogue = ir::epilogue_of(node.op().operation);
      epilogue && epilogue->rescales.size() > 1)
    return std::nullopt;
  std::optional<TensorId> argument;
  for (size_t i = 0; i < node.op().inputs.size(); ++i) {
    const ir::Tensor& input = node.input(i);
    const TensorId id = node.op().inputs[i];
    if (node.as<ir::Map>() && i == 1) {
      if (!input.is_constant()) return std::nullopt;
    } else if (!input.is_constant() && argument.value_or(id) == id &&
               input.shape == node.output().shape) {
      argument = id;
    } else if (!input.is_constant() || !is_uniform(input)) {
      return std::nullopt;
    }
  }
  return argument;
}

class StepFuser {
 public:
  StepFuser(runtime::Program& program, const ir::Evaluator& evaluator)
      : program_(program),
        evaluator_(evaluator),
        uses_(program.tensors.size()),
        absorbed_(program.steps.size()) {
    for (const TensorId id : program.outputs) ++uses_[id].readers;
    for (Step& step : program.steps) {
      const auto* op = std::get_if<ir::Operator>(&step.work);
      if (!op) continue;
      for (const TensorId id : std::set(op->inputs.begin(), op->inputs.end())) ++uses_[id].readers;
      for (const TensorId id : op->outputs) uses_[id].writer = &step;
      if (node_of(step).as<ir::DetectBoxes>()) scores_.insert(op->inputs[1]);
    }
  }

  void run() && {
    for (Step& step : program_.steps) {
      if (!is_movable(step)) continue;
      absorb_padding(step);
      absorb_dequantization(step);
      if (!join_addend(step) && !join_float_clamp(step)) tabulate(step);
    }
    std::vector<Step> kept;
    for (size_t index = 0; index < absorbed_.size(); ++index) {
      if (!absorbed_[index]) kept.push_back(std::move(program_.steps[index]));
    }
    program_.steps = std::move(kept);
  }

 private:
  struct Use {
    int readers = 0;
    Step* writer = nullptr;
  };

  ir::Node node_of(Step& step) const { return {program_.tensors, operator_of(step)}; }

  /// What has a location already is a variable or belongs to a device, and may change between
  /// steps.
  bool is_movable(const Step& step) const {
    const auto* op = std::get_if<ir::Operator>(&step.work);
    const auto is_placed = [&](TensorId id) { return program_.locations[id].has_value(); };
    return op && std::ranges::none_of(op->inputs, is_placed) &&
           std::ranges::none_of(op->outputs, is_placed);
  }

  /// The step that writes a tensor which only one step reads.
  Step* feeder_of(TensorId id) const {
    if (id >= uses_.size() || uses_[id].readers != 1 || !uses_[id].writer) return nullptr;
    return is_movable(*uses_[id].writer) ? uses_[id].writer : nullptr;
  }

  void absorb(Step& step, Step& feeder) {
    // The feeder's list grows along a chain, so it is the one that is kept.
    for (const uint32_t source : std::exchange(step.sources, std::move(feeder.sources))) {
      if (step.sources.empty() || step.sources.back() != source) step.sources.push_back(source);
    }
    absorbed_[&feeder - program_.steps.data()] = true;
  }

  /// `step` becomes its feeder's operator, with its own output.
  void take_over(Step& step, Step& feeder) {
    operator_of(feeder).outputs = operator_of(step).outputs;
    step.work = feeder.work;
    absorb(step, feeder);
  }

  void absorb_padding(Step& step) {
    ir::Operator& op = operator_of(step);
    Step* const feeder = op.inputs.empty() ? nullptr : feeder_of(op.inputs[0]);
    if (!feeder) return;
    const ir::Node padding = node_of(*feeder);
    const auto* pad = padding.as<ir::Pad>();
    if (!pad || pad->before.size() != 4 || pad->before[0] + pad->after[0] != 0 ||
        pad->before[3] + pad->after[3] != 0)
      return;

    const auto widen = [&](auto& before, auto& after) {
      for (size_t axis = 0; axis < 2; ++axis) {
        if (std::max(before[axis] + pad->before[axis + 1], after[axis] + pad->after[axis + 1]) >
            ir::kMaxReach)
          return;
      }
      for (size_t axis = 0; axis < 2; ++axis) {
        before[axis] += pad->before[axis + 1];
        after[axis] += pad->after[axis + 1];
      }
      op.inputs[0] = padding.op().inputs[0];
      absorb(step, *feeder);
    };
    if (std::ranges::count(op.inputs, op.inputs[0]) != 1) return;
    if (auto* sums = std::get_if<ir::Convolution>(&op.operation)) {
      const ir::Tensor& zero_point = node_of(step).input(3);
      if (sums->form != ir::Convolution::Form::kTransposed && padding.op().inputs.size() == 2 &&
          zero_point.is_constant() &&
          std::ranges::equal(padding.input(1).constant.view(), zero_point.constant.view())) {
        widen(sums->pad_before, sums->pad_after);
      }
    } else if (padding.op().inputs.size() == 1 &&
               padding.input().encoding() == padding.output().encoding()) {
      if (auto* conv = std::get_if<ir::Conv2d>(&op.operation))
        widen(conv->sliding.pad_before, conv->sliding.pad_after);
      if (auto* conv = std::get_if<ir::DepthwiseConv2d>(&op.operation))
        widen(conv->sliding.pad_before, conv->sliding.pad_after);
    }
  }

  void absorb_dequantization(Step& step) {
    if (!node_of(step).as<ir::DetectBoxes>()) return;
    std::vector<TensorId>& inputs = operator_of(step).inputs;
    Step* const feeder = inputs[0] == inputs[1] ? nullptr : feeder_of(inputs[1]);
    if (!feeder || !node_of(*feeder).as<ir::Dequantize>()) return;
    inputs[1] = operator_of(*feeder).inputs[0];
    absorb(step, *feeder);
  }

  /// Whether it is a layer whose tuned kernel can add a tensor for nothing.
  bool takes_addend(Step& step) const {
    const ir::Node node = node_of(step);
    const auto* sums = node.as<ir::Convolution>();
    return sums && sums->form == ir::Convolution::Form::kDense && !ir::has_addend(node) &&
           sums->min == -INFINITY && sums->max == INFINITY && ir::has_constant_parameters(node);
  }

  bool join_addend(Step& step) {
    const ir::Node node = node_of(step);
    const std::vector<TensorId>& terms = node.op().inputs;
    if (!node.as<ir::Add>() || node.output().type != ElementType::kFloat32 ||
        terms[0] == terms[1] || node.input(0).shape != node.input(1).shape)
      return false;
    for (const size_t side : {0, 1}) {
      const TensorId addend = terms[1 - side];
      Step* const feeder = feeder_of(terms[side]);
      Step* layer = feeder;
      if (feeder && node_of(*feeder).as<ir::Reshape>()) {
        // Only the reshape moves here, so the addend must be ready where the layer is.
        layer = feeder_of(operator_of(*feeder).inputs[0]);
        if (std::greater<>()(uses_[addend].writer, layer)) continue;
      }
      if (!layer || !takes_addend(*layer)) continue;
      operator_of(*layer).inputs.push_back(addend);
      take_over(step, *feeder);
      return true;
    }
    return false;
  }

  bool join_float_clamp(Step& step) {
    const ir::Node node = node_of(step);
    const auto* clamp = node.as<ir::Elementwise>();
    if (!clamp || clamp->function != ir::Function::kClamp || clamp->ignore_nan ||
        node.input().type != ElementType::kFloat32 || !ir::has_constant_parameters(node)) {
      return false;
    }
    Step* const feeder = feeder_of(node.op().inputs[0]);
    auto* sums = feeder ? std::get_if<ir::Convolution>(&operator_of(*feeder).operation) : nullptr;
    const auto min = base::load<float>(node.input(1).constant.data());
    const auto max = base::load<float>(node.input(2).constant.data());
    if (!sums || !(min <= max)) return false;
    narrow(*sums, min, max);
    take_over(step, *feeder);
    return true;
  }

  /// The step's results where `argument` has these 256 values. Empty if one is a fault.
  base::SharedBytes results_for(Step& step, TensorId argument,
                                const base::SharedBytes& values) const {
    const ir::Node node = node_of(step);
    std::vector<ir::Tensor> tensors{node.output()};
    tensors[0].shape = {kByteValues};
    ir::Operator op{.operation = node.op().operation, .outputs = {0}};
    for (const TensorId id : node.op().inputs) {
      op.inputs.push_back(tensors.size());
      ir::Tensor& input = tensors.emplace_back(program_.tensors[id]);
      if (id == argument) {
        input.shape = {kByteValues};
        input.constant = values;
      } else if (!node.as<ir::Map>()) {
        input.shape.clear();
        input.constant = input.constant.share(input.constant.view().first(size_of(input.type)));
      }
    }
    return evaluator_({tensors, op});
  }

  /// The results of a function of a byte, for each byte.
  base::SharedBytes table_of(Step& step) const {
    const std::optional<TensorId> argument = sole_argument(node_of(step));
    if (!argument || !numeric::is_8_bit(program_.tensors[*argument].type)) return {};
    return results_for(step, *argument, ir::every_byte());
  }

  void tabulate(Step& step) {
    const std::optional<TensorId> argument = sole_argument(node_of(step));
    if (!argument || feeds_a_detector(step)) return;
    if (Step* const feeder = feeder_of(*argument)) {
      if (join_byte_clamp(step, *feeder)) return;
      base::SharedBytes table = table_of(*feeder);
      if (!table.empty()) table = results_for(step, *argument, table);
      if (!table.empty()) {
        become_table(step, sole_argument(node_of(*feeder)).value_or(0), table);
        return absorb(step, *feeder);
      }
    }
    // Alone, the others are no slower than a table.
    if (!node_of(step).is_one_of<ir::Add, ir::Combine, ir::Requantize>()) return;
    if (const base::SharedBytes table = table_of(step); !table.empty())
      become_table(step, *argument, table);
  }

  bool feeds_a_detector(Step& step) const {
    return node_of(step).as<ir::Dequantize>() && scores_.contains(operator_of(step).outputs[0]);
  }

  bool join_byte_clamp(Step& step, Step& feeder) {
    const ir::Node node = node_of(step);
    const ElementType type = node.output().type;
    if (!ir::epilogue_of(operator_of(feeder).operation) || !numeric::is_8_bit(type) ||
        node.output().encoding() != node_of(feeder).output().encoding() ||
        !node.output().quantization.per_tensor()) {
      return false;
    }
    const base::SharedBytes table = table_of(step);
    const auto ends = table.empty() ? std::nullopt : ir::clamp_in(table.data(), type);
    if (!ends) return false;
    narrow_epilogue(operator_of(feeder).operation, (*ends)[0], (*ends)[1]);
    take_over(step, feeder);
    return true;
  }

  void become_table(Step& step, TensorId argument, const base::SharedBytes& table) {
    ir::Operator& op = operator_of(step);
    op.operation = ir::Map{};
    op.inputs = {argument, static_cast<TensorId>(program_.tensors.size())};
    program_.tensors.push_back({.name = op.name,
                                .type = program_.tensors[op.outputs[0]].type,
                                .shape = {kByteValues},
                                .constant = table});
    program_.locations.emplace_back();
  }

  runtime::Program& program_;
  const ir::Evaluator& evaluator_;
  std::vector<Use> uses_;
  std::vector<bool> absorbed_;
  std::set<TensorId> scores_;  ///< that detectors read
};

}  // namespace

void fuse_steps(runtime::Program& program, const ir::Evaluator& evaluator) {
  StepFuser(program, evaluator).run();
}

}  // namespace npuforge::compiler
