// Convolutions, depthwise convolutions and fully connected layers as NN jobs.
//
// The cores know one thing: a full convolution of stride 1. So a depthwise kernel is expanded with
// zeros, a dilated one is filled out with them, and a fully connected layer is a 1x1 convolution. A
// stride of 2 is had by pooling the output where that wastes little, and any stride by reshuffling
// the input. Version 8 also has depthwise jobs.
#pragma once

#include <optional>

#include "ir/weighted_layer.h"
#include "targets/vivante/compile/nn_job.h"
#include "targets/vivante/compile/tp_jobs.h"

namespace npuforge::vivante {

/// The largest kernel, and the farthest start outside the image, in any job known to have run.
constexpr int kMaxKernelSize = 9;
constexpr int kMaxOffset = 4;

struct ConvolutionPlan {
  ImageSize input;  ///< planar
  std::optional<TpJob> reshuffle;
  NnJob job;
  bool folded = false;  ///< the job reads the channels of one pixel as an image
};

/// Nobody has shown which core takes which channel of a depthwise job that leaves some cores idle,
/// unless there is only one channel.
bool has_depthwise_job(int64_t channels, const Chip& chip);

/// The sizes of a job that makes each plane from one plane of its input, with the first tap.
NnJob plan_rearrangement(ImageSize size, bool keeps_order, const Chip& chip);

/// Chooses the jobs from sizes alone, so it is cheap. They may be past the chip's limits.
ConvolutionPlan plan_convolution(const ir::Node& node, const ir::WeightedLayer& layer,
                                 const Chip& chip);

KernelBank lower_weights(const ir::Node& node, const ir::WeightedLayer& layer,
                         const ConvolutionPlan& plan);

}  // namespace npuforge::vivante
