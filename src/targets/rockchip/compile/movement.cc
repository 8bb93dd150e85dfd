#include "targets/rockchip/compile/movement.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "ir/weighted_layer.h"
#include "targets/rockchip/compile/convolution_works.h"
#include "targets/rockchip/compile/copies.h"
#include "targets/rockchip/compile/transfers.h"

namespace npuforge::rockchip::compile {
namespace {

/// The writer skips a whole row of the output, and its field for that has 13 bits.
constexpr int32_t kWidestUpsampling = 2048;

/// What a list with a value for each dimension says of the rows, the columns and the channels.
std::array<int32_t, 3> along_the_cube(const std::vector<int32_t>& values, int32_t absent) {
  const size_t rank = values.size();
  if (rank < 3) return {rank == 2 ? values[0] : absent, absent, values.back()};
  return {values[rank - 3], values[rank - 2], values[rank - 1]};
}

int32_t images_of(const ir::Tensor& tensor) {
  return cube_of(tensor).height / along_the_cube(tensor.shape, 1)[0];
}

Cube allocate(const Cube& like, int32_t height, int32_t width, int32_t channels,
              Schedule& schedule) {
  return schedule.allocate(Cube::dense(like.type, height, width, channels));
}

Cube concatenate(const ir::Node& node, Lowering& lowering) {
  std::vector<Cube> parts;
  for (const ir::TensorId id : node.op().inputs) parts.push_back(lowering.features(id));
  const ir::Shape& shape = node.output().shape;
  const int32_t axis = node.as<ir::Concatenate>()->axis;
  if (axis + 1 == std::ssize(shape)) return join_channels(parts, lowering.schedule());
  const Cube output = lowering.schedule().allocate(cube_of(node.output()));
  interleave(parts, std::accumulate(shape.begin(), shape.begin() + axis, 1, std::multiplies()),
             output, lowering.schedule());
  return output;
}

/// Channels from a whole atom on are there already.
Cube slice(const ir::Node& node, Cube input, Schedule& schedule) {
  const auto [top, left, first] = along_the_cube(node.as<ir::Slice>()->start, 0);
  const Cube form = cube_of(node.output());
  const int32_t skipped = first % atom_channels(input.type);
  input = input.slice({first - skipped, skipped + form.channels});
  if (input.pixels() != form.pixels()) {
    const Cube part = allocate(input, form.height, form.width, input.channels, schedule);
    const int32_t images = images_of(node.input());
    for (int32_t image = 0; image < images; ++image) {
      const Cube to = image_of(part, images, image);
      schedule.add(Pass{
          image_of(input, images, image).rows({top, to.height}).columns({left, to.width}), to});
    }
    input = part;
  }
  if (skipped == 0) return input;
  std::vector<int32_t> sources(form.channels);
  std::iota(sources.begin(), sources.end(), skipped);
  const Cube output = schedule.allocate(form);
  select_channels(input, output, sources, 0, schedule);
  return output;
}

Cube pad(const ir::Node& node, Cube input, Schedule& schedule) {
  const ir::Tensor& output = node.output();
  int32_t value = device_zero_point(output);
  if (node.op().inputs.size() > 1 && !is_float(input.type))
    value = as_int8(output, numeric::value_of_byte(*node.input(1).constant.data(), output.type));
  const auto [top, left, first] = along_the_cube(node.as<ir::Pad>()->before, 0);
  const auto [bottom, right, more] = along_the_cube(node.as<ir::Pad>()->after, 0);
  if (first + more > 0) {
    std::vector<int32_t> sources(output.shape.back(), -1);
    std::iota(sources.begin() + first, sources.end() - more, 0);
    const Cube deep = allocate(input, input.height, input.width, output.shape.back(), schedule);
    select_channels(std::exchange(input, deep), deep, sources, value, schedule);
  }
  if (top + left + bottom + right == 0) return input;
  return pad_images(input, images_of(output), {{top, left}, {bottom, right}}, value, schedule);
}

/// Takes a window of stride 1 off the front of one that is too large: the maximum of maxima.
kernels::WindowAxis peel(kernels::WindowAxis& axis) {
  const int32_t taps = axis.taps > kMostPoolingTaps ? kMostPoolingTaps : 1;
  const int32_t before = std::min(axis.pad_before, taps - 1);
  const int32_t after = std::min(overhang(axis), taps - 1);
  const kernels::WindowAxis first{axis.input, axis.input + before + after - taps + 1, taps, 1, 1,
                                  before};
  axis.input = first.output;
  axis.taps -= taps - 1;
  axis.pad_before -= before;
  return first;
}

Cube pool(const ir::Node& node, Cube input, Schedule& schedule) {
  const int32_t images = node.input().shape[0];
  const auto apply = [&](const kernels::Window& window) {
    const Cube output = allocate(input, images * window.rows.output, window.columns.output,
                                 input.channels, schedule);
    for (int32_t image = 0; image < images; ++image)
      schedule.add(
          Pooling{image_of(input, images, image), image_of(output, images, image), window});
    input = output;
  };
  const ir::Pool2d& maximum = *node.as<ir::Pool2d>();
  kernels::Window window = ir::window_over(node.input().shape, maximum.size, maximum.sliding);
  while (std::max(window.rows.taps, window.columns.taps) > kMostPoolingTaps)
    apply({peel(window.rows), peel(window.columns)});
  apply(window);
  return input;
}

Cube resize(const ir::Node& node, Cube input, Schedule& schedule) {
  const Cube form = cube_of(node.output());
  const int32_t images = node.input().shape[0];
  if (input.pixels() == images && form.pixels() > images) {
    const Cube output = schedule.allocate(form);
    broadcast(input, images, output, images, schedule);
    return output;
  }
  int32_t down = form.height / input.height;
  int32_t across = form.width / input.width;
  const auto grow = [&](int32_t rows, int32_t columns) {
    return allocate(input, input.height * rows, input.width * columns, input.channels, schedule);
  };
  for (; down % 2 == 0 && across % 2 == 0 && input.width <= kWidestUpsampling;
       down /= 2, across /= 2) {
    const Cube output = grow(2, 2);
    schedule.add(Upsampling{std::exchange(input, output), output});
  }
  const auto repeat = [&](int32_t rows, int32_t columns, int64_t runs) {
    if (rows * columns == 1) return;
    const Cube output = grow(rows, columns);
    interleave(std::vector(rows * columns, std::exchange(input, output)),
               static_cast<int32_t>(runs), output, schedule);
  };
  repeat(1, across, input.pixels());
  repeat(down, 1, input.height);
  return input;
}

Cube result_of(const ir::Node& node, Lowering& lowering) {
  if (node.as<ir::Concatenate>()) return concatenate(node, lowering);
  const ir::TensorId id = node.op().inputs[0];
  // Whoever reads a reshape's result finds out whether its channels suit.
  if (const std::optional<Cube> known = lowering.find(id); known && node.as<ir::Reshape>())
    return *known;
  const Cube input = lowering.features(id);
  if (node.as<ir::Reshape>()) return input;
  if (node.as<ir::Slice>()) return slice(node, input, lowering.schedule());
  if (node.as<ir::Pad>()) return pad(node, input, lowering.schedule());
  if (node.as<ir::Pool2d>()) return pool(node, input, lowering.schedule());
  return resize(node, input, lowering.schedule());
}

}  // namespace

Cube operand_of(const ir::Node& node, size_t index, const Cube& form, Lowering& lowering) {
  const ir::TensorId id = node.op().inputs[index];
  if (node.input(index).elements() == node.output().elements()) return lowering.features(id, form);
  const auto as_images = [](ir::Shape shape) {
    shape.insert(shape.begin(), 4 - shape.size(), 1);
    return shape;
  };
  const ir::Shape from = as_images(node.input(index).shape);
  const ir::Shape to = as_images(node.output().shape);
  const Cube input =
      lowering.features(id, Cube::dense(form.type, from[0] * from[1], from[2], from[3]));
  const Cube output = lowering.schedule().allocate(form);
  broadcast(input, from[0], output.with_width(to[2]), to[0], lowering.schedule());
  return output;
}

void lower_movement(const ir::Node& node, Lowering& lowering) {
  if (node.as<ir::Pad>() && folds_into_its_reader(node, lowering)) return;
  lowering.define(node.op().outputs[0], result_of(node, lowering));
}

}  // namespace npuforge::rockchip::compile
