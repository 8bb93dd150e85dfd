#include "targets/vivante/compile/lowering.h"

#include <algorithm>
#include <map>
#include <utility>

#include "targets/vivante/compile/addition.h"
#include "targets/vivante/compile/coefficient_encoder.h"
#include "targets/vivante/compile/convolution.h"
#include "targets/vivante/compile/padding.h"
#include "targets/vivante/compile/tiling.h"

namespace npuforge::vivante {
namespace {

class Lowering {
 public:
  Lowering(const ir::Graph& graph, const Chip& chip) : graph_(graph), chip_(chip) {}

  JobList run(const compiler::Partition& partition) && {
    for (const uint32_t index : partition.operators) {
      source_ = index;
      const ir::Operator& op = graph_.operators[index];
      for (const ir::TensorId id : op.inputs) upload_if_new(id);
      lower(ir::Node(graph_.tensors, op));
      const ir::TensorId output = op.outputs[0];
      if (std::ranges::count(partition.outputs, output) != 0) {
        list_.downloads.push_back({output, interleaved(output), source_});
      }
    }
    return std::move(list_);
  }

 private:
  /// The layouts in which a tensor exists so far; at least one.
  struct Forms {
    std::optional<ValueId> interleaved;
    std::optional<ValueId> planar;
    ImageSize planar_size;  ///< not the tensor's own shape after a reshape
  };

  ValueId new_value(int64_t bytes) {
    list_.values.push_back({bytes});
    return list_.values.size() - 1;
  }

  ValueId add_job(TpJob job, ValueId input) {
    const ValueId output = new_value(job.output_bytes);
    list_.jobs.push_back({std::move(job), input, output, source_});
    return output;
  }

  ValueId add_job(const NnJob& job, const KernelBank& bank, ValueId input) {
    NnDescriptor descriptor = describe(job, chip_);
    Coefficients coefficients = encode_coefficients(bank, descriptor, chip_);
    choose_caching(chip_, coefficients.cached_bytes, descriptor);
    const ValueId output = new_value(job.output.bytes());
    list_.jobs.push_back(
        {EncodedNnJob{descriptor, base::SharedBytes(std::move(coefficients.bytes))}, input, output,
         source_});
    return output;
  }

  void upload_if_new(ir::TensorId id) {
    const ir::Tensor& tensor = graph_.tensors[id];
    if (tensor.is_constant() || forms_.contains(id)) return;
    const ValueId value = new_value(tensor.elements());
    list_.uploads.push_back({id, value, source_});
    forms_[id].interleaved = value;
  }

  ValueId interleaved(ir::TensorId id) {
    Forms& forms = forms_.at(id);
    if (!forms.interleaved) {
      forms.interleaved = add_job(
          detranspose(forms.planar_size, unsigned_zero_point(graph_.tensors[id])), *forms.planar);
    }
    return *forms.interleaved;
  }

  /// One pixel is the same in both layouts, and is moved only if `even_one_pixel`.
  ValueId planar(ir::TensorId id, ImageSize size, bool even_one_pixel = false) {
    Forms& forms = forms_.at(id);
    if (forms.planar && forms.planar_size.channels == size.channels) return *forms.planar;
    const ValueId source = interleaved(id);
    if (size.pixels() == 1 && !even_one_pixel) return source;
    forms.planar = add_job(transpose(size, unsigned_zero_point(graph_.tensors[id])), source);
    forms.planar_size = size;
    return *forms.planar;
  }

  void define_planar(const ir::Node& node, ValueId value, ImageSize size) {
    const bool both_layouts = size.pixels() == 1 || size.channels == 1;
    forms_[node.op().outputs[0]] = {both_layouts ? std::optional(value) : std::nullopt, value,
                                    size};
  }

  void define_interleaved(const ir::Node& node, ValueId value) {
    forms_[node.op().outputs[0]] = {value};
  }

  /// A value that holds `first` and then `second`. Whatever makes them writes straight into it,
  /// unless one is already half of another pair: that one is copied, as an image of `shape`.
  ValueId pair(ValueId first, ValueId second, ImageSize shape) {
    const ValueId whole = new_value(2 * shape.bytes());
    int64_t offset = 0;
    for (ValueId half : {first, second}) {
      constexpr ImageSize kNothing{0, 0, 0};
      if (list_.values[half].whole) half = add_job(pad(shape, kNothing, kNothing, 0, chip_), half);
      list_.values[half].whole = whole;
      list_.values[half].offset_in_whole = std::exchange(offset, shape.bytes());
    }
    return whole;
  }

  void lower_convolution(const ir::Node& node, const ir::WeightedLayer& layer) {
    const ConvolutionPlan plan = plan_convolution(node, layer, chip_);
    // The folded jobs that have run on boards came after a transposition.
    ValueId input = planar(node.op().inputs[0], plan.input, plan.folded);
    if (plan.reshuffle) input = add_job(*plan.reshuffle, input);
    define_planar(node, add_job(plan.job, lower_weights(node, layer, plan), input),
                  plan.job.output);
  }

  void lower_addition(const ir::Node& node) {
    const AdditionPlan plan = plan_addition(node, chip_);
    const ir::TensorId a = node.op().inputs[0];
    const ir::TensorId b = node.op().inputs[1];
    const bool in_planes = !forms_.at(a).interleaved || !forms_.at(b).interleaved;
    const ImageSize size = forms_.at(forms_.at(a).interleaved ? b : a).planar_size;
    const ValueId first = in_planes ? planar(a, size) : interleaved(a);
    const ValueId second = in_planes ? planar(b, size) : interleaved(b);
    const ValueId sum = add_job(plan.job, plan.bank, pair(first, second, plan.job.output));
    if (in_planes) {
      define_planar(node, sum, size);
    } else {
      define_interleaved(node, sum);
    }
  }

  void lower_padding(const ir::Node& node) {
    const PaddingPlan plan = plan_padding(node, chip_);
    const ir::TensorId input = node.op().inputs[0];
    if (plan.planar && (!plan.interleaved || !forms_.at(input).interleaved)) {
      const ValueId padded = add_job(*plan.planar, planar(input, image_size(node.input())));
      define_planar(node, padded, image_size(node.output()));
    } else {
      define_interleaved(node, add_job(*plan.interleaved, interleaved(input)));
    }
  }

  void lower(const ir::Node& node) {
    if (const auto layer = ir::WeightedLayer::of(node)) {
      lower_convolution(node, *layer);
    } else if (node.as<ir::Add>()) {
      lower_addition(node);
    } else if (node.as<ir::Pad>()) {
      lower_padding(node);
    } else {
      // A reshape is another name for the same bytes.
      forms_[node.op().outputs[0]] = forms_.at(node.op().inputs[0]);
    }
  }

  const ir::Graph& graph_;
  const Chip& chip_;
  JobList list_;
  std::map<ir::TensorId, Forms> forms_;
  uint32_t source_ = 0;
};

}  // namespace

JobList lower_partition(const ir::Graph& graph, const compiler::Partition& partition,
                        const Chip& chip) {
  return Lowering(graph, chip).run(partition);
}

}  // namespace npuforge::vivante
