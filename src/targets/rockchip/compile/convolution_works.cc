#include "targets/rockchip/compile/convolution_works.h"

#include <algorithm>

#include "targets/rockchip/compile/copies.h"
#include "targets/rockchip/compile/float_convolutions.h"
#include "targets/rockchip/compile/transfers.h"

namespace npuforge::rockchip::compile {
namespace {

bool pads_itself(const kernels::WindowAxis& axis) {
  const int64_t most = std::min<int64_t>(cna::pad_top.highest(), (axis.taps - 1) * axis.dilation);
  return std::max(axis.pad_before, overhang(axis)) <= most;
}

bool pads_itself(const kernels::Window& window) {
  return pads_itself(window.rows) && pads_itself(window.columns);
}

/// Leaves the window without padding, over an input that has it.
Margins take_padding(kernels::Window& window) {
  Margins margins;
  for (const size_t index : {0, 1}) {
    kernels::WindowAxis& axis = index == 0 ? window.rows : window.columns;
    margins.after[index] = overhang(axis);
    margins.before[index] = std::max(axis.pad_before, 0);
    axis.pad_before -= margins.before[index];
    axis.input += margins.before[index] + margins.after[index];
  }
  return margins;
}

/// A single window needs no stride, whatever the model says.
void drop_idle_strides(kernels::Window& window) {
  for (kernels::WindowAxis* axis : {&window.rows, &window.columns}) {
    if (axis->output == 1 && axis->stride > cna::stride_x.highest()) axis->stride = 1;
    if (axis->taps == 1) axis->dilation = 1;
  }
}

bool keeps_rows(const kernels::WindowAxis& rows) {
  return rows.taps == 1 && rows.stride == 1 && rows.pad_before == 0 && rows.input == rows.output;
}

}  // namespace

void add_convolutions(Convolution convolution, int32_t images, Schedule& schedule) {
  kernels::Window& window = convolution.window;
  drop_idle_strides(window);
  if (!pads_itself(window)) {
    convolution.input = pad_images(convolution.input, images, take_padding(window),
                                   convolution.pad_value, schedule);
  }
  if (keeps_rows(window.rows)) window.rows.input = window.rows.output *= std::exchange(images, 1);
  for (int32_t image = 0; image < images; ++image) {
    Convolution part = convolution;
    part.input = image_of(part.input, images, image);
    part.output = image_of(part.output, images, image);
    if (std::optional<Elementwise>& ew = part.stages.ew; ew && !ew->per_channel)
      ew->operand = image_of(ew->operand, images, image);
    schedule.add(part);
  }
}

void convolve(const ir::Node& node, Convolution convolution, int32_t images, Lowering& lowering) {
  ir::TensorId input = node.op().inputs[0];
  kernels::Window& window = convolution.window;
  if (const ir::Operator* writer = lowering.writer(input)) {
    const ir::Node before(node.tensors(), *writer);
    if (const auto* pad = before.as<ir::Pad>(); pad && folds_into_its_reader(before, lowering)) {
      input = writer->inputs[0];
      window.rows.input = before.input().shape[1];
      window.columns.input = before.input().shape[2];
      window.rows.pad_before += pad->before[1];
      window.columns.pad_before += pad->before[2];
    }
  }
  drop_idle_strides(window);
  convolution.input =
      pads_itself(window) ? lowering.features_for(input, convolution) : lowering.features(input);
  add_convolutions(convolution, images, lowering.schedule());
}

bool folds_into_its_reader(const ir::Node& pad, const Lowering& lowering) {
  const ir::TensorId padded = pad.op().outputs[0];
  const ir::Operator* reader = lowering.sole_reader(padded);
  if (!reader || reader->inputs[0] != padded || pad.output().shape.size() != 4) return false;
  const ir::Shape& from = pad.input().shape;
  const ir::Shape& to = pad.output().shape;
  if (from[0] != to[0] || from[3] != to[3]) return false;
  const ir::Node layer(pad.tensors(), *reader);
  // A float Pad is on the NPU only if it pads with zero.
  if (numeric::is_float(pad.output().type)) return takes_padding(layer);
  return pad.op().inputs.size() == 1 && layer.is_one_of<ir::Conv2d, ir::DepthwiseConv2d>();
}

Violation has_a_small_window(const kernels::Window& window) {
  kernels::Window used = window;
  drop_idle_strides(used);
  const auto& [rows, columns] = used;
  return unless(std::max(rows.taps, columns.taps) <= cna::kernel_width.highest() &&
                    std::max(rows.stride, columns.stride) <= cna::stride_x.highest() &&
                    std::max(rows.dilation, columns.dilation) <= cna::dilation_x.highest(),
                "{}x{}, stride {}x{}, dilation {}x{}", rows.taps, columns.taps, rows.stride,
                columns.stride, rows.dilation, columns.dilation);
}

Violation has_room_in_the_cbuf(Convolution convolution) {
  // Padding may come to be part of the input, so it is counted as such.
  kernels::Window& window = convolution.window;
  take_padding(window);
  const Precision type = convolution.input.type;
  convolution.input =
      Cube::dense(type, window.rows.input, window.columns.input, convolution.input.channels);
  convolution.output =
      Cube::dense(type, window.rows.output, window.columns.output, convolution.output.channels);
  return unless(fits_the_cbuf(convolution), "{}x{}x{}, dilation {}x{}", window.rows.taps,
                window.columns.taps, convolution.input.channels, window.rows.dilation,
                window.columns.dilation);
}

}  // namespace npuforge::rockchip::compile
