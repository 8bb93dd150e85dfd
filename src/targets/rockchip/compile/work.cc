#include "targets/rockchip/compile/work.h"

#include "base/error.h"

namespace npuforge::rockchip::compile {
namespace {

/// The CNA fetches this many atoms at once, and the vendor starts every surface at such a group.
constexpr int64_t kFetchAtoms = 4;
constexpr int32_t kPackedRowPixels = 16;

void add_operand(const Stages& stages, int32_t channels, std::vector<Cube>& cubes) {
  if (stages.ew) cubes.emplace_back(stages.ew->operand).channels = channels;
}

}  // namespace

Cube Cube::dense(Precision type, int32_t height, int32_t width, int32_t channels) {
  constexpr int64_t kAtom = kAtomBytes;
  const int64_t pixels = int64_t{height} * width;
  return {{},
          type,
          height,
          width,
          channels,
          width * kAtom,
          (pixels == 1 ? 1 : base::round_up(pixels, kFetchAtoms)) * kAtom};
}

Cube Cube::packed_image(Precision type, int32_t height, int32_t width, int32_t channels) {
  Cube cube{.type = type, .height = height, .width = width, .channels = channels, .packed = true};
  cube.row_pitch = base::round_up(width, kPackedRowPixels) * cube.pixel_bytes();
  cube.surface_pitch = cube.row_pitch * height;
  return cube;
}

Cube Cube::rows(Span span) const {
  Cube part = *this;
  part.address.offset += span.first * row_pitch;
  part.height = span.count;
  return part;
}

Cube Cube::columns(Span span) const {
  Cube part = *this;
  part.address.offset += span.first * pixel_bytes();
  part.width = span.count;
  return part;
}

Cube Cube::slice(Span span) const {
  Cube part = *this;
  part.address.offset += span.first / atom_channels(type) * surface_pitch;
  part.channels = span.count;
  return part;
}

Cube Cube::with_width(int32_t new_width) const {
  Cube view = *this;
  view.height = static_cast<int32_t>(pixels() / new_width);
  view.width = new_width;
  view.row_pitch = new_width * pixel_bytes();
  return view;
}

int32_t overhang(const kernels::WindowAxis& axis) {
  const int64_t end = axis.position(axis.output - 1, axis.taps - 1) + 1;
  return static_cast<int32_t>(std::clamp<int64_t>(end - axis.input, 0, INT32_MAX));
}

Convolution Convolution::pointwise(const Cube& input, const Cube& output, Address weights) {
  return {.input = input,
          .output = output,
          .window = {{input.height, input.height}, {input.width, input.width}},
          .weights = weights};
}

void Registers::set(const Field& field, int64_t meaning) {
  values.set(field, meaning);
  if (values[field] != meaning) base::reject("{} cannot hold {}", name_of(field), meaning);
}

void Registers::point(const Field& field, Address address) {
  std::erase_if(references, [&](const Reference& old) { return old.offset == field.offset; });
  references.push_back({field.offset, address});
}

std::vector<Cube> cubes_of(const Work& work) {
  if (const auto* convolution = std::get_if<Convolution>(&work)) {
    std::vector cubes{convolution->input, convolution->output};
    cubes[1].channels = base::round_up(
        cubes[1].channels, group_channels(convolution->input.type, convolution->depthwise));
    add_operand(convolution->stages, cubes[1].channels, cubes);
    return cubes;
  }
  if (const auto* pass = std::get_if<Pass>(&work)) {
    std::vector cubes{pass->input, pass->output};
    const int32_t atom = std::max(atom_channels(cubes[0].type), atom_channels(cubes[1].type));
    cubes[0].channels = cubes[1].channels = base::round_up(cubes[1].channels, atom);
    add_operand(pass->stages, cubes[1].channels, cubes);
    return cubes;
  }
  if (const auto* pooling = std::get_if<Pooling>(&work)) return {pooling->input, pooling->output};
  if (const auto* upsampling = std::get_if<Upsampling>(&work))
    return {upsampling->input, upsampling->output};
  return {};
}

}  // namespace npuforge::rockchip::compile
