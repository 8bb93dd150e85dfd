#include "targets/vivante/compile/lowering.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "targets/vivante/compile/addition.h"
#include "targets/vivante/compile/averages.h"
#include "targets/vivante/compile/convolution.h"
#include "targets/vivante/compile/kinds.h"
#include "targets/vivante/compile/layer_jobs.h"
#include "targets/vivante/compile/padding.h"
#include "targets/vivante/compile/ranges.h"
#include "targets/vivante/compile/table.h"

namespace npuforge::vivante {
namespace {

/// Whether an operator treats all planes alike, so that their order passes through it.
bool keeps_order(const ir::Node& node) {
  const int kinds = kTable | kMaximum | kAverage | kPad | kReshape;
  return (kind_of(node.op().operation) & kinds) != 0 &&
         image_size(node.input()).channels == image_size(node.output()).channels;
}

class Lowering {
 public:
  Lowering(const ir::Graph& graph, const Chip& chip)
      : graph_(graph), chip_(chip), builder_(graph, chip) {}

  JobList run(const compiler::Partition& partition) && {
    for (const ir::TensorId id : partition.outputs) ask(id, in_order(id));
    std::for_each(partition.operators.rbegin(), partition.operators.rend(), [&](uint32_t index) {
      ask_for_inputs({graph_.tensors, graph_.operators[index]});
    });
    const std::set outputs(partition.outputs.begin(), partition.outputs.end());
    for (const uint32_t index : partition.operators) {
      const ir::Operator& op = graph_.operators[index];
      builder_.begin(index);
      lower(ir::Node(graph_.tensors, op));
      if (outputs.contains(op.outputs[0])) builder_.download(op.outputs[0]);
    }
    return std::move(builder_).finish();
  }

 private:
  Ranks in_order(ir::TensorId id) const {
    return natural_order(image_size(graph_.tensors[id]).channels);
  }

  /// Readers that disagree get the channels in their own order.
  void ask(ir::TensorId id, const Ranks& ranks) {
    Ranks& known = ranks_[id];
    if (!ranks.empty() && known != ranks) known = known.empty() ? ranks : in_order(id);
  }

  void ask_for_inputs(const ir::Node& node) {
    const ir::TensorId input = node.op().inputs[0];
    const Ranks& of_output = ranks_[node.op().outputs[0]];
    const auto layer = ir::WeightedLayer::of(node);
    if (layer && layer->input_channels == image_size(node.input()).channels)
      return ask(input, ranks_of_input(node, *layer, of_output, chip_));
    if (keeps_order(node)) return ask(input, of_output);
    for (const ir::TensorId id : node.op().inputs) {
      if (!graph_.tensors[id].is_constant()) ask(id, in_order(id));
    }
  }

  /// `as_layer` is the node, or what stands for it.
  void lower_convolution(const ir::Node& node, const ir::Node& as_layer) {
    const ir::WeightedLayer layer = *ir::WeightedLayer::of(as_layer);
    const ConvolutionPlan plan = plan_convolution(as_layer, layer, chip_);
    // The folded jobs that have run on boards came after a transposition.
    Planes input = builder_.planes_in_any_order(node.op().inputs[0], plan.input, plan.folded);
    const ir::TensorId output = node.op().outputs[0];
    builder_.define(output,
                    add_layer_jobs(as_layer, layer, std::move(input), ranks_[output], builder_));
  }

  void lower_average(const ir::Node& node) {
    Average average = *Average::of(node);
    average.fill_weights();
    if (!average.is_global()) return lower_convolution(node, average.layer());
    const ir::TensorId input = node.op().inputs[0];
    Planes pixels{.size = image_size(node.input())};
    if (builder_.only_planar(input)) {
      pixels = builder_.planes_in_any_order(input, pixels.size);
      pixels.value = builder_.add_job(detranspose(pixels.size, 0), pixels.value);
    } else {
      pixels = {builder_.interleaved(input), pixels.size, natural_order(pixels.size.channels)};
    }
    const ir::WeightedLayer layer = *ir::WeightedLayer::of(average.layer());
    const ConvolutionPlan plan = plan_convolution(average.layer(), layer, chip_);
    const ValueId means =
        builder_.add_job(plan.job, lower_weights(average.layer(), layer, plan), pixels.value);
    builder_.define(node.op().outputs[0],
                    {means, {1, 1, pixels.size.channels}, std::move(pixels.order)});
  }

  void lower_maximum(const ir::Node& node) {
    Planes planes = builder_.planes_in_any_order(node.op().inputs[0], image_size(node.input()));
    const ir::Pool2d& pool = *node.as<ir::Pool2d>();
    const kernels::Window window = ir::window_over(node.input().shape, pool.size, pool.sliding);
    for (TpJob& job : max_pool(window, planes.size.channels))
      planes.value = builder_.add_job(std::move(job), planes.value);
    planes.size = image_size(node.output());
    builder_.define(node.op().outputs[0], std::move(planes));
  }

  void lower_table(const ir::Node& node) {
    const ir::TensorId input = node.op().inputs[0];
    const TpTable table = plan_table(node).table;
    if (const std::optional<ImageSize> size = builder_.only_planar(input)) {
      Planes planes = builder_.planes_in_any_order(input, *size);
      planes.value = builder_.add_job(look_up(*size, table, chip_), planes.value);
      return builder_.define(node.op().outputs[0], std::move(planes));
    }
    const TpJob job = look_up(as_interleaved(image_size(node.input())), table, chip_);
    builder_.define_interleaved(node.op().outputs[0],
                                builder_.add_job(job, builder_.interleaved(input)));
  }

  void lower_addition(const ir::Node& node) {
    const AdditionPlan plan = plan_addition(node, chip_);
    const std::vector<ir::TensorId>& inputs = node.op().inputs;
    std::optional<ImageSize> size = builder_.only_planar(inputs[0]);
    if (!size) size = builder_.only_planar(inputs[1]);
    const auto operand = [&](size_t index) {
      return size ? builder_.planar(inputs[index], *size) : builder_.interleaved(inputs[index]);
    };
    const ValueId both = builder_.join(std::array{operand(0), operand(1)},
                                       std::array{plan.job.output, plan.job.output});
    define(node, builder_.add_job(plan.job, plan.bank, both), size);
  }

  void lower_padding(const ir::Node& node) {
    const PaddingPlan plan = plan_padding(node, chip_);
    const ir::TensorId input = node.op().inputs[0];
    if (!plan.planar || (plan.interleaved && !builder_.only_planar(input)))
      return define(node, builder_.add_job(*plan.interleaved, builder_.interleaved(input)), {});
    const ImageSize size = image_size(node.output());
    if (!keeps_order(node)) {
      const ValueId planes = builder_.planar(input, image_size(node.input()));
      return define(node, builder_.add_job(*plan.planar, planes), size);
    }
    Planes planes = builder_.planes_in_any_order(input, image_size(node.input()));
    builder_.define(node.op().outputs[0],
                    {builder_.add_job(*plan.planar, planes.value), size, std::move(planes.order)});
  }

  void lower_ranges(const ir::Node& node) {
    const bool in_planes = !range_layouts(node).interleaved;
    std::vector<ValueId> parts;
    std::vector<ImageSize> sizes;
    for (const ir::TensorId id : node.op().inputs) {
      const ImageSize size = sizes.emplace_back(image_size(graph_.tensors[id]));
      parts.push_back(in_planes ? builder_.planar(id, size) : builder_.interleaved(id));
    }
    const std::optional<ImageSize> size =
        in_planes ? std::optional(image_size(node.output())) : std::nullopt;
    const auto* slice = node.as<ir::Slice>();
    if (!slice) return define(node, builder_.join(parts, sizes), size);
    const size_t axis = *range_axis(node);
    const int64_t bytes = node.output().elements();
    define(node, builder_.part_of(parts[0], bytes / slice->size[axis] * slice->start[axis], bytes),
           size);
  }

  /// As planes of `size` with their channels in order, or else as interleaved.
  void define(const ir::Node& node, ValueId value, std::optional<ImageSize> size) {
    if (size) return builder_.define_planar(node.op().outputs[0], value, *size);
    builder_.define_interleaved(node.op().outputs[0], value);
  }

  void lower(const ir::Node& node) {
    switch (kind_of(node.op().operation)) {
      case kWeighted:
        return lower_convolution(node, node);
      case kAdd:
        return lower_addition(node);
      case kPad:
        return lower_padding(node);
      case kTable:
        return lower_table(node);
      case kAverage:
        return lower_average(node);
      case kMaximum:
        return lower_maximum(node);
      case kRanges:
        return lower_ranges(node);
      default:
        return builder_.define_alias(node.op().outputs[0], node.op().inputs[0]);
    }
  }

  const ir::Graph& graph_;
  const Chip& chip_;
  JobBuilder builder_;
  std::map<ir::TensorId, Ranks> ranks_;
};

}  // namespace

JobList lower_partition(const ir::Graph& graph, const compiler::Partition& partition,
                        const Chip& chip) {
  return Lowering(graph, chip).run(partition);
}

}  // namespace npuforge::vivante
