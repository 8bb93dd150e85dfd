#include "targets/rockchip/compile/slicing.h"

#include <algorithm>

#include "targets/rockchip/compile/weights.h"

namespace npuforge::rockchip::compile {
namespace {

Cube cut(const Cube& cube, const Region& region) {
  return cube.rows(region.rows).columns(region.columns).slice(region.channels);
}

/// Narrows `axis` to the outputs of `span`, and returns the inputs that are left to it.
Span narrow(kernels::WindowAxis& axis, Span span) {
  const auto first = static_cast<int32_t>(axis.covered(span.first).first);
  const auto end = static_cast<int32_t>(axis.covered(span.end() - 1).second);
  axis.pad_before = first - static_cast<int32_t>(axis.position(span.first, 0));
  axis.input = end - first;
  axis.output = span.count;
  return {first, axis.input};
}

Cube narrow(kernels::Window& window, const Cube& input, const Region& region) {
  const Cube rows = input.rows(narrow(window.rows, region.rows));
  // Whole rows stay whole, even if a stride leaves their last pixels unread.
  if (region.columns.count == window.columns.output && window.columns.pad_before >= 0) return rows;
  return rows.columns(narrow(window.columns, region.columns));
}

void narrow(Stages& stages, const Region& region) {
  for (Affine::PerChannel* operands : {&stages.bs.per_channel, &stages.bn.per_channel})
    operands->address.offset += int64_t{region.channels.first} * operand_bytes(*operands);
  if (!stages.ew) return;
  Cube& operand = stages.ew->operand;
  operand = stages.ew->per_channel ? operand.slice(region.channels) : cut(operand, region);
}

Convolution slice_of(Convolution part, const Region& region) {
  const Filter filter = Filter::of(part);
  const int64_t channel_bytes =
      part.depthwise ? filter.taps * bytes_of(filter.type) : filter.kernel_bytes();
  part.weights.offset += region.channels.first * channel_bytes;
  part.input = narrow(part.window, part.input, region);
  if (part.depthwise) part.input = part.input.slice(region.channels);
  part.output = cut(part.output, region);
  narrow(part.stages, region);
  return part;
}

}  // namespace

const Cube& output_of(const Work& work) {
  if (const auto* convolution = std::get_if<Convolution>(&work)) return convolution->output;
  if (const auto* pass = std::get_if<Pass>(&work)) return pass->output;
  if (const auto* pooling = std::get_if<Pooling>(&work)) return pooling->output;
  return std::get<Upsampling>(work).output;
}

int32_t channel_step(const Work& work) {
  if (const auto* convolution = std::get_if<Convolution>(&work))
    return group_channels(convolution->input.type, convolution->depthwise);
  return atom_channels(std::holds_alternative<Pass>(work) ? Precision::kInt8
                                                          : output_of(work).type);
}

Work slice(const Work& work, const Region& region) {
  if (const auto* convolution = std::get_if<Convolution>(&work))
    return slice_of(*convolution, region);
  if (const auto* pass = std::get_if<Pass>(&work)) {
    Pass part{cut(pass->input, region), cut(pass->output, region), pass->stages};
    narrow(part.stages, region);
    return part;
  }
  if (const auto* pooling = std::get_if<Pooling>(&work)) {
    Pooling part = *pooling;
    part.input = narrow(part.window, part.input, region).slice(region.channels);
    part.output = cut(part.output, region);
    return part;
  }
  const auto& [input, output] = std::get<Upsampling>(work);
  const auto half = [](Span span) { return Span{span.first / 2, span.count / 2}; };
  return Upsampling{cut(input, {half(region.rows), half(region.columns), region.channels}),
                    cut(output, region)};
}

}  // namespace npuforge::rockchip::compile
