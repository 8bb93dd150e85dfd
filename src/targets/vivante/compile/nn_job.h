// The waist of the compiler: a job for the NN cores, with no Graph above it and no bits below.
#pragma once

#include <cstdint>
#include <vector>

#include "ir/graph.h"
#include "targets/vivante/hw/chip.h"
#include "targets/vivante/hw/nn_descriptor.h"

namespace npuforge::vivante {

struct ImageSize {
  int64_t rows = 1;
  int64_t columns = 1;
  int64_t channels = 1;

  int64_t pixels() const { return rows * columns; }
  int64_t bytes() const { return pixels() * channels; }
};

/// The last two dimensions are the columns and the channels, and all others make the rows.
ImageSize image_size(const ir::Tensor& tensor);

/// The chip has only unsigned bytes: int8 values and their zero points are moved up by 128.
inline uint8_t unsigned_zero_point(const ir::Tensor& tensor) {
  return tensor.zero_point() - numeric::lowest_8_bit(tensor.type);
}

struct NnJob {
  ImageSize input;
  ImageSize output;  ///< after pooling
  int kernel_rows = 1;
  int kernel_columns = 1;
  int rows_before = 0;  ///< how far the first window starts outside the input
  int columns_before = 0;
  bool pools = false;      ///< computes twice the rows and columns, and keeps the even ones
  bool strided = false;    ///< comes from a layer with a stride, which makes its tiles even
  bool depthwise = false;  ///< version 8 only: kernel o reads plane o alone

  uint8_t input_zero_point = 0;
  uint8_t weight_zero_point = 0;
  uint8_t output_zero_point = 0;
  float scale = 1;  ///< from a sum to output steps
  bool relu = false;

  /// Takes the zero point and the activation from the node's output.
  void end_like(const ir::Node& node);
};

/// The weights of an NnJob. Each kernel is the zero point outside one range of planes, which keeps
/// a depthwise layer small although the chip wants it in full.
struct KernelBank {
  struct Kernel {
    int32_t bias = 0;  ///< for inputs less their zero point
    int64_t first_plane = 0;
  };

  std::vector<Kernel> kernels;
  int64_t planes_per_kernel = 0;
  std::vector<uint8_t> weights;   ///< [kernel][plane of its range][row][column]
  bool run_length_coded = false;  ///< in the plain format
  bool was_signed = false;        ///< the model's weights are int8

  /// The `taps` weights with which a kernel reads a plane; null outside its range.
  const uint8_t* plane(int64_t kernel, int64_t plane, int64_t taps) const {
    const int64_t index = plane - kernels[kernel].first_plane;
    if (index < 0 || index >= planes_per_kernel) return nullptr;
    return &weights[(kernel * planes_per_kernel + index) * taps];
  }

  /// The chip does not take the zero point off its inputs, so the bias takes out what that adds.
  uint32_t stored_bias(int64_t kernel, const NnDescriptor& job, const Chip& chip) const;
};

/// Version 7's `shift` for a scale. One that the simulator does not model is out of range.
int scale_shift(float scale);

/// Everything but the addresses and the use of SRAM.
NnDescriptor describe(const NnJob& job, const Chip& chip);

}  // namespace npuforge::vivante
