// Operators in the terms of `kernels`. The reference and the CPU target both start from these, so
// they can differ only in which twin they call.
#pragma once

#include "ir/graph.h"
#include "ir/weighted_layer.h"
#include "kernels/addition.h"
#include "kernels/block_transfer.h"
#include "kernels/convolution.h"
#include "kernels/pooling.h"
#include "kernels/transformer.h"
#include "runtime/host.h"

namespace npuforge::reference {

kernels::ByteEncoding encoding_of(const ir::Tensor& tensor);
kernels::Epilogue epilogue_of(const ir::Node& node);

kernels::Convolution describe(const ir::Node& node, const ir::WeightedLayer& layer);
kernels::Addition describe(const ir::Node& node, const ir::Add& add);
kernels::AveragePooling describe(const ir::Node& node, const ir::AveragePool2d& pool);
kernels::BlockTransfer describe(const ir::Node& node, const ir::ToBlocks& to_blocks);
kernels::BlockTransfer describe(const ir::Node& node, const ir::FromBlocks& from_blocks);
kernels::Attention describe(const ir::Node& node, const ir::Attention& attention);

kernels::AttentionOperands attention_operands(const runtime::Operands& operands);

}  // namespace npuforge::reference
