// A dense float32 layer with constant weights is one IndexedProduct for each block of pixels.
#include "kernels/drivers/float_panels.h"
#include "kernels/drivers/fused_plan.h"
#include "kernels/float_layers.h"

namespace npuforge::kernels {
namespace {

class FloatDense final : public BinaryKernel {
 public:
  FloatDense(const GeneralConvolution& c, const LayerShape& shape,
             const ConstantOperands& constants, Workspace& workspace, InstructionSet set)
      : plan_(shape, {}, 1, *fused_kernels(set), workspace),
        loops_(set),
        panels_(plan_.steps(), plan_.channels(), loops_),
        weights_(panels_.bytes()),
        biases_(biases_of(c, constants)),
        min_(c.min),
        max_(c.max) {
    panels_.pack_columns({constants.weights, plan_.steps() * sizeof(float)}, weights_.data());
  }

  void run(const uint8_t* input, const uint8_t* addend, uint8_t* output) const override {
    const FusedLayer layer = plan_.layer();
    const size_t stride = plan_.channels() * sizeof(float);
    plan_.run(input, [&](const FusedPlan::Part& part, uint8_t* /*scratch*/) {
      const FusedBlock& block = part.block;
      const size_t across = block.first_channel * sizeof(float);
      const size_t offset = part.first_pixel * stride + across;
      loops_.products.multiply({.extent = {block.pixels, block.channels},
                                .steps = layer.steps,
                                .left = block.staged,
                                .row_offsets = layer.pixel_offsets,
                                .step_offsets = layer.step_offsets,
                                .right = weights_.data() + panels_.offset_of(block.first_channel),
                                .biases = biases_.data() + across,
                                .addend = addend ? addend + offset : nullptr,
                                .min = min_,
                                .max = max_,
                                .output = output + offset,
                                .output_stride = stride});
    });
  }

 private:
  FusedPlan plan_;
  ProductTables loops_;
  FloatPanels panels_;
  base::PageBuffer weights_;
  PackedArray<uint8_t> biases_;
  float min_;
  float max_;
};

}  // namespace

std::unique_ptr<BinaryKernel> make_dense_kernel(const GeneralConvolution& convolution,
                                                const ConstantOperands& constants,
                                                Workspace& workspace, InstructionSet set) {
  const GeneralConvolution& c = convolution;
  const std::optional<LayerShape> shape = LayerShape::of(c);
  if (c.form != GeneralConvolution::Form::kDense || !is_float32(c) || !product_kernels(set) ||
      !shape || !FusedPlan::suits(*shape))
    return nullptr;
  // Where a vector takes two turns, a tile that is one vector wide waits for its loads. Two
  // narrower vectors sum the same way.
  if (works_in_half_vectors(set) && shape->output_channels <= product_kernels(set)->lanes)
    set = InstructionSet::kAvx2;
  return std::make_unique<FloatDense>(c, *shape, constants, workspace, set);
}

}  // namespace npuforge::kernels
