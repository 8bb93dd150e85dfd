// Operators are visited in order, and each tries to absorb those that made its input.
//
// The source has multipliers but no scales, and a back end works from scales. So an activation's
// scale is 1 until an Add fixes it, and at the end each layer's weights get the scale that makes
// its factor come out right.
#include "compiler/fusion.h"

#include <algorithm>
#include <cmath>
#include <list>
#include <utility>

#include "compiler/fusion_bounds.h"
#include "compiler/layers.h"
#include "ir/constant_parameters.h"
#include "ir/nominal_scale.h"
#include "numeric/values.h"

namespace npuforge::compiler {
namespace {

using enum ElementType;
using ir::ConstantRescale;
using ir::TensorId;
using Operators = std::list<ir::Operator>;

constexpr int32_t kMostHeadroomBits = 22;

/// Nominal scales stay near 1, so that the quotient of two times any factor is a normal float.
bool is_moderate(double scale) { return scale >= 0x1p-24 && scale <= 0x1p24; }

/// An int32 operand of an Add, as a function of an int8 tensor.
struct Term {
  TensorId source;
  int32_t zero_point;
  int32_t headroom_bits;
  numeric::Rescale rescale;
  int steps;  ///< Rescale operators

  int32_t largest_raised() const {
    return static_cast<int32_t>(largest_difference(zero_point) << headroom_bits);
  }
  /// Rounding can take a negative value one step further than a positive one.
  int64_t largest() const { return int64_t{rescale.apply(largest_raised())} + 1; }
  double factor() const { return std::ldexp(rescale.factor(), headroom_bits); }

  /// False if more headroom would change a result.
  bool raise_to(int32_t bits) {
    if (bits != headroom_bits && rescale.rounding != numeric::Rounding::kHalfUp) return false;
    rescale.shift += bits - std::exchange(headroom_bits, bits);
    return rescale.is_valid();
  }
};

class Fuser {
 public:
  explicit Fuser(ir::Graph& graph)
      : tensors_(graph.tensors), first_new_(tensors_.size()), uses_(tensors_.size()) {
    for (TensorId id = 0; id < first_new_; ++id) uses_[id].scale_is_fixed = is_quantized(id);
    count_readers(graph.operators, graph.outputs);
    fuse(graph.operators);
    finish_scales(graph.operators);
  }

 private:
  struct Use {
    int readers = 0;
    const Operators* list = nullptr;  ///< that holds `writer`, while it is being built
    Operators::iterator writer;
    bool scale_is_fixed = false;
  };

  ir::Node node_of(const ir::Operator& op) const { return {tensors_, op}; }
  bool is_quantized(TensorId id) const { return !tensors_[id].quantization.scales.empty(); }

  void count_readers(const std::vector<ir::Operator>& operators,
                     const std::vector<TensorId>& outputs) {
    for (const TensorId id : outputs) ++uses_[id].readers;
    for (const ir::Operator& op : operators) {
      for (const TensorId id : op.inputs) ++uses_[id].readers;
      for (const ir::Region& region : op.regions) count_readers(region.operators, region.outputs);
    }
  }

  void fuse(std::vector<ir::Operator>& operators) {
    Operators done;
    Operators* const outer = std::exchange(done_, &done);
    for (ir::Operator& op : operators) {
      for (ir::Region& region : op.regions) fuse(region.operators);
      if (!absorb_clamp(op) && !absorb_rescale(op)) append(std::move(op));
    }
    for (const ir::Operator& op : done) {
      for (const TensorId id : op.outputs) uses_[id].list = nullptr;
    }
    operators.assign(std::make_move_iterator(done.begin()), std::make_move_iterator(done.end()));
    done_ = outer;
  }

  void append(ir::Operator op) {
    const auto position = done_->insert(done_->end(), std::move(op));
    for (const TensorId id : position->outputs) {
      uses_[id].list = done_;
      uses_[id].writer = position;
    }
  }

  /// Null unless it is in the Region at hand.
  ir::Operator* writer_of(TensorId id) const {
    return uses_[id].list == done_ ? &*uses_[id].writer : nullptr;
  }

  /// The writer of an operator's first input, if nothing else reads that.
  ir::Operator* feeder_of(const ir::Operator& op) const {
    return uses_[op.inputs[0]].readers == 1 ? writer_of(op.inputs[0]) : nullptr;
  }

  void remove_writer(TensorId id) {
    done_->erase(uses_[id].writer);
    uses_[id].list = nullptr;
  }

  TensorId add_tensor(ir::Tensor tensor) {
    tensors_.push_back(std::move(tensor));
    uses_.emplace_back();
    return static_cast<TensorId>(tensors_.size() - 1);
  }

  void quantize(TensorId id, int32_t zero_point) {
    tensors_[id].quantization = {{1}, {zero_point}};
  }

  /// The same bytes as a new tensor, for a reader that disagrees with others about their meaning.
  TensorId alias(TensorId id, int32_t zero_point) {
    const TensorId copy = add_tensor(tensors_[id]);
    quantize(copy, zero_point);
    if (!tensors_[id].is_constant()) {
      append({tensors_[id].name, ir::Reshape{tensors_[id].shape}, {id}, {copy}});
    }
    return copy;
  }

  TensorId with_zero_point(TensorId id, int32_t zero_point) {
    if (!is_quantized(id)) quantize(id, zero_point);
    return tensors_[id].zero_point() == zero_point ? id : alias(id, zero_point);
  }

  bool absorb_clamp(const ir::Operator& op) {
    const ir::Node node = node_of(op);
    const auto* clamp = node.as<ir::Elementwise>();
    if (!clamp || clamp->function != ir::Function::kClamp || !has_constant_parameters(node))
      return false;
    ir::Operator* const feeder = feeder_of(op);
    const auto limit = [&](size_t i) {
      return numeric::load_value<double>(node.input(i).type, node.input(i).constant.data());
    };
    const double min = limit(1);
    const double max = limit(2);
    if (!feeder || !(min <= max)) return false;

    if (auto* sums = std::get_if<ir::Convolution>(&feeder->operation)) {
      if (!numeric::is_float(node.input().type) || clamp->ignore_nan ||
          static_cast<float>(min) != min || static_cast<float>(max) != max) {
        return false;
      }
      narrow(*sums, static_cast<float>(min), static_cast<float>(max));
    } else if (node.input().type != kInt8 ||
               !narrow_epilogue(feeder->operation, static_cast<int32_t>(min),
                                static_cast<int32_t>(max))) {
      return false;
    }

    const TensorId from = op.inputs[0];
    const TensorId to = feeder->outputs[0] = op.outputs[0];
    tensors_[to].quantization = tensors_[from].quantization;
    uses_[from].readers = uses_[to].readers;
    uses_[to] = std::exchange(uses_[from], {});
    return true;
  }

  bool absorb_rescale(const ir::Operator& op) {
    const ir::Node node = node_of(op);
    if (!node.as<ir::Rescale>() || node.input().type != kInt32 || node.output().type != kInt8)
      return false;
    const ir::Operator* const feeder = feeder_of(op);
    std::optional<ConstantRescale> rescale;
    if (!feeder || !(rescale = ConstantRescale::of(node))) return false;

    const TensorId output = op.outputs[0];
    std::optional<ir::Operator> layer = node_of(*feeder).as<ir::Add>()
                                            ? addition(*feeder, *rescale, output)
                                            : convolution(*feeder, *rescale, output);
    if (!layer) return false;
    remove_writer(op.inputs[0]);
    append(std::move(*layer));
    return true;
  }

  std::optional<ir::Operator> convolution(const ir::Operator& op, const ConstantRescale& rescale,
                                          TensorId output) {
    using Form = ir::Convolution::Form;
    const ir::Node node = node_of(op);
    const auto* sums = node.as<ir::Convolution>();
    if (!sums || sums->form == Form::kTransposed || sums->stride.size() != 2 ||
        node.input().type != kInt8 || size_of(node.input(1).type) != 1 ||
        !has_constant_parameters(node) || !sums_stay_within(node, rescale.safe_magnitude)) {
      return std::nullopt;
    }
    const bool depthwise = sums->form == Form::kDepthwise;
    const int32_t channels = node.output().shape.back();
    const int32_t input_zero_point = integer_in(node.input(3));
    const size_t scales = rescale.rescales.size();

    ir::Tensor weights = node.input(1);
    weights.type = kInt8;
    if (depthwise) weights.shape = {1, weights.shape[0], weights.shape[1], channels};
    weights.quantization = {std::vector<float>(scales, 1),
                            std::vector<int32_t>(scales, integer_in(node.input(4))),
                            depthwise ? 3 : 0};
    ir::Tensor biases = node.input(2);
    if (biases.elements() != channels) {
      const std::vector<int32_t> repeated(channels, integer_in(biases));
      biases.constant = base::SharedBytes::copy_of(base::bytes_of(repeated));
    }
    biases.shape = {channels};

    quantize(output, rescale.output_zero_point);
    return ir::Operator{op.name,
                        quantized_layer_of(*sums, {rescale.rescales, INT8_MIN, INT8_MAX}),
                        {with_zero_point(op.inputs[0], input_zero_point),
                         add_tensor(std::move(weights)), add_tensor(std::move(biases))},
                        {output}};
  }

  /// One Rescale from int8, or two of which the first only shifts left.
  std::optional<Term> term_of(TensorId id, bool may_have_two_steps = true) const {
    const ir::Operator* const op = writer_of(id);
    const auto step = op ? ConstantRescale::of(node_of(*op)) : std::nullopt;
    if (!step || step->rescales.size() != 1 || tensors_[id].type != kInt32) return std::nullopt;

    Term term{op->inputs[0], step->input_zero_point, 0, step->rescales[0], 1};
    if (tensors_[term.source].type != kInt8) {
      const auto first = may_have_two_steps ? term_of(term.source, false) : std::nullopt;
      int exponent = 0;
      if (!first || std::frexp(first->factor(), &exponent) != 0.5 || exponent < 1 ||
          exponent > kMostHeadroomBits + 1) {
        return std::nullopt;
      }
      term = {first->source, first->zero_point, exponent - 1, term.rescale, 2};
    }
    if (term.largest_raised() > step->safe_magnitude) return std::nullopt;
    return term;
  }

  /// Removes those of the operators behind a Term that nothing else needs.
  void release(TensorId id, int steps) {
    for (; steps > 0 && --uses_[id].readers == 0; --steps) {
      const TensorId input = writer_of(id)->inputs[0];
      remove_writer(std::exchange(id, input));
    }
  }

  std::optional<ir::Operator> addition(const ir::Operator& op, const ConstantRescale& rescale,
                                       TensorId output) {
    std::optional<Term> a = term_of(op.inputs[0]);
    std::optional<Term> b = term_of(op.inputs[1]);
    if (!a || !b || rescale.rescales.size() != 1) return std::nullopt;
    const int32_t headroom_bits = std::max(a->headroom_bits, b->headroom_bits);
    const double last_factor = rescale.rescales[0].factor();
    const std::array factors{a->factor() * last_factor, b->factor() * last_factor};
    if (a->largest() + b->largest() > rescale.safe_magnitude || !a->raise_to(headroom_bits) ||
        !b->raise_to(headroom_bits) || !std::ranges::all_of(factors, is_moderate)) {
      return std::nullopt;
    }
    release(op.inputs[0], a->steps);
    release(op.inputs[1], b->steps);

    std::vector<TensorId> inputs{with_zero_point(a->source, a->zero_point),
                                 with_zero_point(b->source, b->zero_point)};
    quantize(output, rescale.output_zero_point);
    fix_scales(inputs, factors, output);
    const ir::Add add{
        headroom_bits, {a->rescale, b->rescale}, {rescale.rescales, INT8_MIN, INT8_MAX}};
    return ir::Operator{op.name, add, std::move(inputs), {output}};
  }

  /// Makes the scale of each input over that of the output its factor.
  void fix_scales(std::vector<TensorId>& inputs, std::array<double, 2> factors, TensorId output) {
    const size_t anchor =
        uses_[inputs[0]].scale_is_fixed || !uses_[inputs[1]].scale_is_fixed ? 0 : 1;
    double unit = tensors_[inputs[anchor]].scale() / factors[anchor];
    if (!is_moderate(unit) || !is_moderate(unit * factors[1 - anchor])) unit = 1;
    const auto fix = [&](TensorId id, double scale) {
      tensors_[id].quantization.scales = {static_cast<float>(scale)};
      uses_[id].scale_is_fixed = true;
    };
    fix(output, unit);
    for (size_t i = 0; i < inputs.size(); ++i) {
      const double scale = unit * factors[i];
      if (uses_[inputs[i]].scale_is_fixed) {
        if (std::abs(tensors_[inputs[i]].scale() / scale - 1) < 1e-6) continue;
        inputs[i] = alias(inputs[i], tensors_[inputs[i]].zero_point());
      }
      fix(inputs[i], scale);
    }
  }

  /// Also quantises the reshapes and paddings next to layers, so that they can share a device.
  void finish_scales(std::vector<ir::Operator>& operators) {
    for (ir::Operator& op : operators) {
      for (ir::Region& region : op.regions) finish_scales(region.operators);
      const ir::Node node = node_of(op);
      if (node.is_one_of<ir::Conv2d, ir::DepthwiseConv2d>() && op.inputs[1] >= first_new_) {
        scale_weights(op);
      } else if (node.as<ir::Reshape>() && !is_quantized(op.outputs[0])) {
        tensors_[op.outputs[0]].quantization = node.input().quantization;
      } else if (node.as<ir::Pad>() && op.inputs.size() == 2 && has_constant_parameters(node) &&
                 (is_quantized(op.inputs[0]) || is_quantized(op.outputs[0]))) {
        const int32_t filling = integer_in(node.input(1));
        if (!is_quantized(op.outputs[0])) quantize(op.outputs[0], filling);
        if (!is_quantized(op.inputs[0])) quantize(op.inputs[0], filling);
        if (node.output().zero_point() == filling) op.inputs.pop_back();
      }
    }
  }

  void scale_weights(const ir::Operator& op) {
    const double ratio = double{node_of(op).output().scale()} / node_of(op).input().scale();
    float* scale = tensors_[op.inputs[1]].quantization.scales.data();
    for (const numeric::Rescale& rescale : ir::epilogue_of(op.operation)->rescales) {
      // A scale cannot be zero. This factor turns every sum into zero as well.
      *scale++ = static_cast<float>(std::max(rescale.factor(), 0x1p-40) * ratio);
    }
  }

  std::vector<ir::Tensor>& tensors_;
  size_t first_new_;
  std::vector<Use> uses_;
  Operators* done_ = nullptr;
};

}  // namespace

ir::Graph fuse(ir::Graph graph) {
  std::vector<TensorId> unscaled = graph.inputs;
  unscaled.insert(unscaled.end(), graph.outputs.begin(), graph.outputs.end());
  std::erase_if(unscaled,
                [&](TensorId id) { return !graph.tensors[id].quantization.scales.empty(); });
  const Fuser fuser(graph);
  for (const TensorId id : unscaled) graph.tensors[id].quantization.axis = ir::kNominalScaleAxis;
  return graph;
}

}  // namespace npuforge::compiler
