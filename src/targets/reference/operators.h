// The reference kernel of each operation. Private to this folder.
#pragma once

#include "ir/general_layer.h"
#include "ir/weighted_layer.h"
#include "runtime/host.h"
#include "targets/reference/sharing.h"

namespace npuforge::reference {

using runtime::HostKernel;
using runtime::Operands;

/// 8-bit arithmetic.
namespace quantized {
HostKernel make(const ir::Node& node, const ir::WeightedLayer& layer);
HostKernel make(const ir::Node& node, const ir::Add& add);
HostKernel make(const ir::Node& node, const ir::AveragePool2d& pool);
HostKernel make(const ir::Node& node, const ir::Mean& mean);
HostKernel make(const ir::Node& node, const ir::Softmax& attributes);
HostKernel make(const ir::Node& node, const ir::Quantize& quantize);
}  // namespace quantized

/// Float32 arithmetic, and conversions through it.
namespace real {
HostKernel make(const ir::Node& node, const ir::Mean& mean);
HostKernel make(const ir::Node& node, const ir::AveragePool2d& pool);
HostKernel make(const ir::Node& node, const ir::Softmax& softmax);
HostKernel make(const ir::Node& node, const ir::Normalize& normalize);
HostKernel make(const ir::Node& node, const ir::Cast& cast);
HostKernel make(const ir::Node& node, const ir::Quantize& quantize);
HostKernel make(const ir::Node& node, const ir::Dequantize& dequantize);
HostKernel make(const ir::Node& node, const ir::DetectBoxes& detect);
HostKernel make(const ir::Node& node, const ir::Attention& attention);
}  // namespace real

/// Stored values change their place, whatever their type.
namespace movement {
HostKernel make(const ir::Node& node, const ir::Pad& pad);
HostKernel make(const ir::Node& node, const ir::Reshape& reshape);
HostKernel make(const ir::Node& node, const ir::Identity& identity);
HostKernel make(const ir::Node& node, const ir::Gather& gather);
HostKernel make(const ir::Node& node, const ir::Scatter& scatter);
HostKernel make(const ir::Node& node, const ir::Concatenate& concatenate);
HostKernel make(const ir::Node& node, const ir::ToBlocks& to_blocks);
HostKernel make(const ir::Node& node, const ir::FromBlocks& from_blocks);
}  // namespace movement

/// Any type, with every result independent of the others.
namespace general {
RangeKernel make(const ir::Node& node, const ir::Transpose& transpose);
RangeKernel make(const ir::Node& node, const ir::Slice& slice);
RangeKernel make(const ir::Node& node, const ir::Reverse& reverse);
RangeKernel make(const ir::Node& node, const ir::Tile& tile);
RangeKernel make(const ir::Node& node, const ir::Add& add);
RangeKernel make(const ir::Node& node, const ir::Elementwise& operation);
RangeKernel make(const ir::Node& node, const ir::Lookup& lookup);
RangeKernel make(const ir::Node& node, const ir::Rescale& rescale);
RangeKernel make(const ir::Node& node, const ir::Reduce& reduce);
RangeKernel make(const ir::Node& node, const ir::ArgMax& arg_max);
RangeKernel make(const ir::Node& node, const ir::Pool2d& pool);
RangeKernel make(const ir::Node& node, const ir::Resize& resize);
RangeKernel make(const ir::Node& node, const ir::Interpolate& interpolate);
RangeKernel make(const ir::Node& node, const ir::Map& map);
RangeKernel make(const ir::Node& node, const ir::Combine& combine);
RangeKernel make(const ir::Node& node, const ir::Requantize& requantize);
RangeKernel make(const ir::Node& node, const ir::L2Normalize& normalize);
RangeKernel make(const ir::Node& node, const ir::LayerNormalize& normalize);
}  // namespace general

RangeKernel softmax_of_int16(const ir::Node& node, const ir::Softmax& softmax);

/// Sums of products of any type.
namespace sums {
HostKernel make(const ir::Node& node, const kernels::GeneralConvolution& layer);
HostKernel make(const ir::Node& node, const ir::Fourier& fourier);
}  // namespace sums

}  // namespace npuforge::reference
