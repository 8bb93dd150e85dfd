// What convolutions of both precisions share: their input, their padding and their batches.
#pragma once

#include "targets/rockchip/compile/limits.h"
#include "targets/rockchip/compile/lowering.h"

namespace npuforge::rockchip::compile {

/// Adds a work for each image of the convolution's cubes, its operand's included. The window is
/// that of one image. Padding that the CNA cannot make, a pass writes first.
void add_convolutions(Convolution convolution, int32_t images, Schedule& schedule);

/// The same for an operator, whose first input it finds: packed if that helps, and without the
/// padding of a Pad that `folds_into_its_reader`. `convolution.input` is ignored.
void convolve(const ir::Node& node, Convolution convolution, int32_t images, Lowering& lowering);

/// Whether a Pad is left to the convolution after it, which has to be lowered by `convolve`.
bool folds_into_its_reader(const ir::Node& pad, const Lowering& lowering);

/// Of a convolution that has its types, its channels and its window.
Violation has_a_small_window(const kernels::Window& window);
constexpr std::string_view kSmallWindow =
    "a kernel may have 31 rows and columns, a stride of 7 and a dilation of 32";
Violation has_room_in_the_cbuf(Convolution convolution);
constexpr std::string_view kRoomInTheCbuf =
    "the weights of one output may take 32 KiB, and the pixels under them must fit the CBUF";

}  // namespace npuforge::rockchip::compile
