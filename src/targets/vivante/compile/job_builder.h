// A JobList in the making, which knows in what forms each tensor exists so far.
#pragma once

#include <map>
#include <span>

#include "targets/vivante/compile/job_list.h"

namespace npuforge::vivante {

/// A channel stays in its block of this many planes. A job that moves planes has weights for each
/// pair of them, so with a job for each block the weights grow no faster than the channels. The
/// widest layer of a MobileNet is one block.
constexpr int32_t kBlockChannels = 1280;

/// The channel in each plane.
using ChannelOrder = std::vector<int32_t>;

ChannelOrder natural_order(int64_t channels);
/// The plane of each channel.
std::vector<int32_t> planes_of(const ChannelOrder& order);

/// A planar image. A job writes neighbouring planes, so a layer of several jobs may have to sort
/// its channels.
struct Planes {
  ValueId value;
  ImageSize size;
  ChannelOrder order;
};

class JobBuilder {
 public:
  JobBuilder(const ir::Graph& graph, const Chip& chip) : graph_(graph), chip_(chip) {}

  const Chip& chip() const { return chip_; }

  /// What follows serves this operator. Uploads those of its inputs that are new.
  void begin(uint32_t source);
  void download(ir::TensorId id);
  JobList finish() && { return std::move(list_); }

  ValueId new_value(int64_t bytes);
  /// Another name for some of a value's bytes.
  ValueId part_of(ValueId whole, int64_t offset, int64_t bytes);
  /// A value that holds `parts` in a row. Whatever makes them writes straight into it, unless one
  /// is already a part of something: that one is copied, as an image of its entry in `sizes`.
  ValueId join(std::span<const ValueId> parts, std::span<const ImageSize> sizes);

  ValueId add_job(TpJob job, ValueId input);
  ValueId add_job(const NnJob& job, const KernelBank& bank, ValueId input);
  void add_job(const NnJob& job, const KernelBank& bank, ValueId input, ValueId output);

  /// A job for each block, which brings the planes into `order`, and multiplies channel c by
  /// `gains[c] / unit` if there are gains.
  Planes rearrange(const Planes& input, ChannelOrder order, uint8_t zero_point,
                   std::span<const uint8_t> gains = {}, int unit = 1);

  // Each adds the jobs that it takes to have a tensor in that form.
  ValueId interleaved(ir::TensorId id);
  /// One pixel is the same in both layouts, and is moved only if `even_one_pixel`.
  ValueId planar(ir::TensorId id, ImageSize size, bool even_one_pixel = false);
  Planes planes_in_any_order(ir::TensorId id, ImageSize size, bool even_one_pixel = false);

  /// The size of a tensor's planes, if those are all that there is of it.
  std::optional<ImageSize> only_planar(ir::TensorId id) const;

  void define(ir::TensorId id, Planes planes);
  void define_planar(ir::TensorId id, ValueId value, ImageSize size);
  void define_interleaved(ir::TensorId id, ValueId value);
  void define_alias(ir::TensorId id, ir::TensorId original) { forms_[id] = forms_.at(original); }

 private:
  /// At least one exists. The planes need not have the tensor's own shape after a reshape.
  struct Forms {
    std::optional<ValueId> interleaved;
    std::optional<Planes> planar;
  };

  uint8_t zero_point_of(ir::TensorId id) const { return unsigned_zero_point(graph_.tensors[id]); }
  void restore_order(ir::TensorId id);

  const ir::Graph& graph_;
  const Chip& chip_;
  JobList list_;
  std::map<ir::TensorId, Forms> forms_;
  uint32_t source_ = 0;
};

}  // namespace npuforge::vivante
