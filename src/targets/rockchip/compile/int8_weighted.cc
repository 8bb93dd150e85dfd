#include "targets/rockchip/compile/int8_weighted.h"

#include <algorithm>

#include "targets/rockchip/compile/convolution_works.h"
#include "targets/rockchip/compile/int8_epilogue.h"
#include "targets/rockchip/compile/int8_pointwise.h"
#include "targets/rockchip/compile/transfers.h"

namespace npuforge::rockchip::compile {
namespace {

/// From [tap][output channel] to [output channel][tap][input channel].
std::vector<uint8_t> spread_out(const QuantizedFilter& layer) {
  const auto [type, kernels, taps, channels, depthwise] = layer.filter;
  std::vector<uint8_t> weights(size_t{1} * kernels * taps * channels,
                               static_cast<uint8_t>(layer.weight_zero));
  for (size_t kernel = 0; kernel < static_cast<size_t>(kernels); ++kernel) {
    for (size_t tap = 0; tap < static_cast<size_t>(taps); ++tap) {
      weights[(kernel * taps + tap) * channels + kernel / (kernels / channels)] =
          layer.weights[tap * kernels + kernel];
    }
  }
  return weights;
}

QuantizedFilter filter_of(const ir::Node& node, const ir::WeightedLayer& layer,
                          const Convolution& convolution) {
  const ir::Tensor& weights = node.input(1);
  QuantizedFilter result{.filter = Filter::of(convolution),
                         .weights = base::values_of<uint8_t>(weights.constant.view()),
                         .biases = ir::biases_of(node, layer),
                         .factors = factors_of(node),
                         .input_zero = device_zero_point(node.input()),
                         .weight_zero = as_int8(weights, weights.zero_point()),
                         .output_zero = device_zero_point(node.output()),
                         .clamp = clamp_of(node)};
  result.factors.resize(layer.output_channels, result.factors[0]);
  if (weights.type == ElementType::kUint8) {
    for (uint8_t& weight : result.weights) weight ^= 0x80;
  }
  if (layer.depthwise && !convolution.depthwise) result.weights = spread_out(result);
  return result;
}

/// A fully connected layer behind a flattened image is a convolution whose kernel covers it.
std::optional<Convolution> over_image(Convolution convolution, const Cube& image) {
  if (convolution.input.channels % image.channels != 0) return std::nullopt;
  const int32_t pixels = convolution.input.channels / image.channels;
  const int32_t columns = pixels % image.width == 0 ? image.width : 1;
  const int32_t rows = pixels / columns;
  convolution.window = {{rows, 1, rows}, {columns, 1, columns}};
  convolution.input = image.with_width(columns);
  if (has_a_small_window(convolution.window) || has_room_in_the_cbuf(convolution))
    return std::nullopt;
  return convolution;
}

/// Which input of a sum a convolution computes in the same task. It depends on the Graph alone, so
/// that the convolution rounds alike where each layer has a partition of its own.
std::optional<size_t> fused_input(const ir::Node& sum, const Lowering& lowering) {
  if (!sum.as<ir::Add>() || !numeric::is_8_bit(sum.output().type) ||
      sum.input(0).shape != sum.input(1).shape) {
    return std::nullopt;
  }
  for (const size_t index : {0, 1}) {
    const GraphUse& use = lowering.use_in_graph(sum.op().inputs[index]);
    if (use.writer && std::holds_alternative<ir::Conv2d>(use.writer->operation) &&
        use.readers.size() == 1) {
      return index;
    }
  }
  return std::nullopt;
}

bool feeds_a_sum(const ir::Node& node, const ir::Operator& reader, const Lowering& lowering) {
  const std::optional<size_t> index = fused_input(ir::Node(node.tensors(), reader), lowering);
  return index && reader.inputs[*index] == node.op().outputs[0];
}

/// One layer on its way to the Schedule.
class Layer {
 public:
  Layer(const ir::Node& node, Lowering& lowering)
      : node_(node), lowering_(lowering), convolution_(outline_of(layer_)) {
    if (node.as<ir::FullyConnected>()) find_rows();
    const std::vector<const ir::Operator*>& readers = lowering.use_in_graph(result()).readers;
    const bool may_fuse = !readers.empty() && (is_unary(ir::Node(node.tensors(), *readers[0])) ||
                                               feeds_a_sum(node, *readers[0], lowering));
    arithmetic_ = set_arithmetic(filter_of(node, layer_, convolution_), may_fuse, convolution_,
                                 lowering.schedule());
  }

  ir::TensorId result() const { return node_.op().outputs[0]; }
  bool in_whole_steps() const { return arithmetic_.in_whole_steps; }
  int32_t origin() const { return clamp_of(node_).lowest; }
  Stages& stages() { return convolution_.stages; }

  /// `output` is the tensor that the stages make.
  void add(ir::TensorId output) {
    Cube result = compute();
    const int32_t idle = arithmetic_.idle;
    const Binary merge(false, {{{idle}, {idle}}}, idle, {});
    for (const Stages& stages : arithmetic_.further) {
      convolution_.stages = stages;
      const Cube part = compute();
      const Cube merged = allocate();
      lowering_.schedule().add(Pass{std::exchange(result, merged), merged, merge.stages(0, part)});
    }
    lowering_.define(output, result);
  }

 private:
  Cube allocate() {
    const auto& [rows, columns] = convolution_.window;
    return lowering_.schedule().allocate(Cube::dense(Precision::kInt8, images_ * rows.output,
                                                     columns.output, layer_.output_channels));
  }

  Cube compute() {
    convolution_.output = allocate();
    if (node_.as<ir::FullyConnected>()) {
      add_convolutions(convolution_, images_, lowering_.schedule());
    } else {
      convolve(node_, convolution_, images_, lowering_);
    }
    return convolution_.output;
  }

  void find_rows() {
    const ir::TensorId id = node_.op().inputs[0];
    const int32_t depth = layer_.input_channels;
    const auto rows = static_cast<int32_t>(node_.input().elements() / depth);
    const std::optional<Cube> known = lowering_.find(id);
    if (known && known->channels != depth) {
      if (const std::optional<Convolution> whole = over_image(convolution_, *known)) {
        convolution_ = *whole;
        images_ = rows;
        return;
      }
    }
    convolution_.input = lowering_.features(id, Cube::dense(Precision::kInt8, rows, 1, depth));
    convolution_.window = {{rows, rows}, {}};
    images_ = 1;
  }

  ir::Node node_;
  Lowering& lowering_;
  ir::WeightedLayer layer_ = *ir::WeightedLayer::of(node_);
  Convolution convolution_;
  int32_t images_ = layer_.batches;
  Arithmetic arithmetic_;
};

}  // namespace

Convolution outline_of(const ir::WeightedLayer& layer) {
  return {.input = {.channels = layer.input_channels},
          .output = {.channels = layer.output_channels},
          .window = layer.window,
          .depthwise = layer.depthwise && layer.input_channels == layer.output_channels};
}

void lower_weighted(const ir::Node& node, Lowering& lowering) {
  const ir::TensorId result = node.op().outputs[0];
  // The sum's other operand may be yet to come.
  const ir::Operator* reader = lowering.sole_reader(result);
  if (reader && feeds_a_sum(node, *reader, lowering)) return;

  Layer layer(node, lowering);
  Composition composition;
  if (layer.in_whole_steps() && !lowering.readers(result).empty())
    composition = Composition::from(*lowering.readers(result)[0], result, true, lowering);
  if (composition.operators.empty()) return layer.add(result);
  composition.add_stages(layer.origin(), layer.stages());
  for (const ir::Operator* op : composition.operators) lowering.absorb(*op);
  layer.add(composition.output());
}

bool lower_residual(const ir::Node& sum, Lowering& lowering) {
  const std::optional<size_t> index = fused_input(sum, lowering);
  if (!index) return false;
  const ir::TensorId id = sum.op().inputs[*index];
  if (!lowering.writer(id) || !lowering.sole_reader(id)) return false;

  const Cube other = lowering.features(sum.op().inputs[1 - *index]);
  const Binary binary = *binary_of(sum);
  lowering.serve(*lowering.writer(id));
  Layer layer(ir::Node(sum.tensors(), *lowering.writer(id)), lowering);
  const bool fuses = layer.in_whole_steps() && binary.remaining_clamp() == Clamp{};
  if (fuses) binary.add_stages(*index, layer.origin(), other, layer.stages());
  layer.add(fuses ? sum.op().outputs[0] : id);
  lowering.serve(sum.op());
  return fuses;
}

}  // namespace npuforge::rockchip::compile
