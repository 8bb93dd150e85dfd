#include "targets/rockchip/compile/copies.h"

#include <algorithm>
#include <numeric>

#include "numeric/float16.h"

namespace npuforge::rockchip::compile {
namespace {

void set_to_one(std::vector<uint8_t>& weights, size_t index, Precision type) {
  if (is_float(type)) return base::store(&weights[2 * index], numeric::to_float16(1));
  weights[index] = 1;
}

/// Makes a convolution with weights of 0 and 1 pass on what it sums, plus `offset`. int8 has only
/// run with a bias.
void pass_sums_on(Convolution& convolution, std::span<const int32_t> biases, int32_t offset,
                  Schedule& schedule) {
  if (is_float(convolution.input.type)) return;
  convolution.weight_offset = 0;
  convolution.stages.bs.per_channel = schedule.add_operands({base::bytes_of(biases)});
  convolution.stages.output.offset = offset;
}

/// Lays each part at its first channel of `whole`, which is a multiple of an atom's.
void gather(std::span<const Cube> parts, const Cube& whole, Schedule& schedule) {
  int32_t first = 0;
  for (const Cube& part : parts) {
    const Cube place = whole.slice({first, part.channels});
    first += base::round_up(part.channels, atom_channels(part.type));
    const int64_t room = first >= whole.channels ? INT64_MAX : place.bytes();
    if (part.surface_pitch != whole.surface_pitch ||
        !schedule.nest(part.address, place.address, room)) {
      schedule.add(Pass{part, place});
    }
  }
}

}  // namespace

Cube image_of(const Cube& cube, int32_t images, int32_t index) {
  const int32_t rows = cube.height / images;
  return cube.rows({index * rows, rows});
}

/// As the vendor does it: whatever is there is multiplied by zero. Bytes cannot be NaN.
void fill(const Cube& output, int32_t value, Schedule& schedule) {
  Cube bytes = output;
  bytes.type = Precision::kInt8;
  bytes.channels = output.surfaces() * atom_channels(bytes.type);
  schedule.add(Pass{bytes, bytes, {.bs = {.multiplier = 0}, .output = {.offset = value}}});
}

void select_channels(const Cube& input, const Cube& output, std::span<const int32_t> sources,
                     int32_t filler, Schedule& schedule) {
  Convolution convolution = Convolution::pointwise(input, output, {});
  std::vector<uint8_t> weights(sources.size() * input.channels * bytes_of(input.type));
  std::vector<int32_t> biases(sources.size());
  for (size_t i = 0; i < sources.size(); ++i) {
    if (sources[i] < 0) continue;
    set_to_one(weights, i * input.channels + sources[i], input.type);
    biases[i] = -filler;
  }
  convolution.weights = schedule.add_constant(pack_weights(Filter::of(convolution), weights));
  pass_sums_on(convolution, biases, filler, schedule);
  schedule.add(convolution);
}

Cube pad_images(const Cube& input, int32_t images, const Margins& margins, int32_t value,
                Schedule& schedule) {
  const auto& [before, after] = margins;
  const int32_t rows = input.height / images;
  const Cube output =
      schedule.allocate(Cube::dense(input.type, images * (before[0] + rows + after[0]),
                                    before[1] + input.width + after[1], input.channels));
  fill(output, value, schedule);
  for (int32_t image = 0; image < images; ++image) {
    schedule.add(Pass{
        image_of(input, images, image),
        image_of(output, images, image).rows({before[0], rows}).columns({before[1], input.width})});
  }
  return output;
}

void interleave(std::span<const Cube> parts, int32_t runs, const Cube& output, Schedule& schedule) {
  const auto in_runs = [&](const Cube& cube) {
    return cube.with_width(static_cast<int32_t>(cube.pixels() / runs));
  };
  int32_t first = 0;
  for (const Cube& part : parts) {
    const Cube input = in_runs(part);
    schedule.add(Pass{input, in_runs(output).columns({first, input.width})});
    first += input.width;
  }
}

/// A convolution with a stride of 0 reads the same pixel again and again.
void broadcast(Cube input, int32_t input_images, const Cube& output, int32_t images,
               Schedule& schedule) {
  if (input.channels != output.channels) {
    const bool is_all = input.pixels() == output.pixels();
    const Cube deep = is_all ? output
                             : schedule.allocate(Cube::dense(input.type, input.height, input.width,
                                                             output.channels));
    select_channels(input, deep, std::vector<int32_t>(output.channels), 0, schedule);
    if (is_all) return;
    input = deep;
  }
  if (input.pixels() == 1) images = 1;
  const auto axis = [](int32_t inputs, int32_t outputs) {
    return kernels::WindowAxis{inputs, outputs, 1, inputs == outputs ? 1 : 0};
  };
  Convolution convolution{.input = input,
                          .window = {axis(input.height / input_images, output.height / images),
                                     axis(input.width, output.width)},
                          .depthwise = true};
  std::vector<uint8_t> weights(input.channels * bytes_of(input.type));
  for (int32_t i = 0; i < input.channels; ++i) set_to_one(weights, i, input.type);
  convolution.weights = schedule.add_constant(pack_weights(Filter::of(convolution), weights));
  pass_sums_on(convolution, std::vector<int32_t>(input.channels), 0, schedule);
  for (int32_t image = 0; image < images; ++image) {
    convolution.input = image_of(input, input_images, input_images == 1 ? 0 : image);
    convolution.output = image_of(output, images, image);
    schedule.add(convolution);
  }
}

Cube join_channels(std::span<const Cube> parts, Schedule& schedule) {
  const Cube& like = parts.front();
  const int32_t atom = atom_channels(like.type);
  const auto allocate = [&](int32_t channels) {
    return schedule.allocate(Cube::dense(like.type, like.height, like.width, channels));
  };
  int32_t channels = 0;
  for (const Cube& part : parts) channels += part.channels;
  const Cube output = allocate(channels);

  const auto odd = std::find_if(parts.begin(), parts.end() - 1,
                                [&](const Cube& part) { return part.channels % atom != 0; });
  if (odd == parts.end() - 1) {
    gather(parts, output, schedule);
    return output;
  }
  // From the first part that ends within an atom, all are laid out with gaps and then closed up.
  const std::span tail(odd, parts.end());
  std::vector<int32_t> sources;
  for (const Cube& part : tail) {
    const int32_t first = sources.empty() ? 0 : base::round_up(sources.back() + 1, atom);
    sources.resize(sources.size() + part.channels);
    std::iota(sources.end() - part.channels, sources.end(), first);
  }
  const Cube spread = allocate(sources.back() + 1);
  gather({parts.begin(), odd}, output, schedule);
  gather(tail, spread, schedule);
  const auto count = static_cast<int32_t>(sources.size());
  select_channels(spread, output.slice({channels - count, count}), sources, 0, schedule);
  return output;
}

}  // namespace npuforge::rockchip::compile
