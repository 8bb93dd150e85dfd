#include "targets/reference/descriptions.h"

#include "targets/reference/strided_walk.h"

namespace npuforge::reference {
namespace {

kernels::DenseOrder order_of(const ir::Blocking& blocking) {
  return blocking.channels_last ? kernels::DenseOrder::kChannelsLast
                                : kernels::DenseOrder::kChannelsFirst;
}

}  // namespace

kernels::ByteEncoding encoding_of(const ir::Tensor& tensor) {
  return {tensor.type, tensor.zero_point()};
}

kernels::Epilogue epilogue_of(const ir::Node& node) {
  const ir::Epilogue& epilogue = *ir::epilogue_of(node.op().operation);
  return {epilogue.rescales, node.output().zero_point(), epilogue.min, epilogue.max};
}

kernels::Convolution describe(const ir::Node& node, const ir::WeightedLayer& layer) {
  return {.batches = layer.batches,
          .window = layer.window,
          .input_channels = layer.input_channels,
          .output_channels = layer.output_channels,
          .depthwise = layer.depthwise,
          .input = encoding_of(node.input()),
          .weight = encoding_of(node.input(1)),
          .weights = node.input(1).constant.view(),
          .biases = ir::biases_of(node, layer),
          .epilogue = epilogue_of(node)};
}

kernels::BlockTransfer describe(const ir::Node& node, const ir::ToBlocks& to_blocks) {
  const ir::Tensor& blocks = node.output();
  return {to_blocks.blocking.layout,
          order_of(to_blocks.blocking),
          true,
          size_of(node.input().type),
          size_of(blocks.type),
          static_cast<uint8_t>(numeric::is_8_bit(blocks.type) ? blocks.encoding().zero_point : 0)};
}

kernels::BlockTransfer describe(const ir::Node& node, const ir::FromBlocks& from_blocks) {
  return {from_blocks.blocking.layout, order_of(from_blocks.blocking), false,
          size_of(node.output().type), size_of(node.input().type)};
}

kernels::Addition describe(const ir::Node& node, const ir::Add& add) {
  return {.count = static_cast<size_t>(node.output().elements()),
          .first = {encoding_of(node.input(0)), add.input_rescales[0]},
          .second = {encoding_of(node.input(1)), add.input_rescales[1]},
          .headroom_bits = add.headroom_bits,
          .epilogue = epilogue_of(node)};
}

kernels::AveragePooling describe(const ir::Node& node, const ir::AveragePool2d& pool) {
  const ir::Shape& image = node.input().shape;
  return {.batches = image[0],
          .window = ir::window_over(image, pool.size, pool.sliding),
          .channels = image[3],
          .type = node.input().type,
          .min = pool.epilogue.min,
          .max = pool.epilogue.max};
}

kernels::Attention describe(const ir::Node& node, const ir::Attention& attention) {
  const auto size = [&](size_t input, size_t axis) -> size_t {
    return node.input(input).shape[axis];
  };
  const size_t heads = attention.heads;
  kernels::Attention described{.batches = size(0, 0),
                               .heads = heads,
                               .rows = size(0, 1),
                               .tokens = size(1, 1),
                               .depth = size(0, 2) / heads,
                               .value_depth = size(2, 2) / heads,
                               .scale = attention.scale,
                               .ignore_nan = attention.ignore_nan};
  if (node.op().inputs.size() == 3) return described;
  const std::vector<size_t> strides = row_major_strides(node.input(3).shape);
  for (size_t axis = 0; axis < strides.size(); ++axis)
    described.mask_strides[axis] = size(3, axis) == 1 ? 0 : strides[axis];
  return described;
}

kernels::AttentionOperands attention_operands(const runtime::Operands& operands) {
  const auto& inputs = operands.inputs;
  return {inputs[0], inputs[1], inputs[2], inputs.size() == 4 ? inputs[3] : nullptr,
          operands.outputs[0]};
}

}  // namespace npuforge::reference
