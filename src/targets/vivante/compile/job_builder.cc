#include "targets/vivante/compile/job_builder.h"

#include <algorithm>
#include <numeric>

#include "base/limits.h"
#include "targets/vivante/compile/coefficient_encoder.h"
#include "targets/vivante/compile/convolution.h"
#include "targets/vivante/compile/tiling.h"

namespace npuforge::vivante {

ChannelOrder natural_order(int64_t channels) {
  ChannelOrder order(channels);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

std::vector<int32_t> planes_of(const ChannelOrder& order) {
  std::vector<int32_t> planes(order.size());
  for (int32_t plane = 0; plane < std::ssize(order); ++plane) planes[order[plane]] = plane;
  return planes;
}

void JobBuilder::begin(uint32_t source) {
  base::expect_at_most(list_.jobs.size(), base::kMaxJobs, "jobs");
  source_ = source;
  for (const ir::TensorId id : graph_.operators[source].inputs) {
    const ir::Tensor& tensor = graph_.tensors[id];
    if (tensor.is_constant() || forms_.contains(id)) continue;
    const ValueId value = new_value(tensor.elements());
    list_.uploads.push_back({id, value, source_});
    define_interleaved(id, value);
  }
}

void JobBuilder::download(ir::TensorId id) {
  list_.downloads.push_back({id, interleaved(id), source_});
}

ValueId JobBuilder::new_value(int64_t bytes) {
  list_.values.push_back({bytes});
  return list_.values.size() - 1;
}

ValueId JobBuilder::part_of(ValueId whole, int64_t offset, int64_t bytes) {
  if (bytes == list_.values[whole].bytes) return whole;
  list_.values.push_back({bytes, whole, offset});
  return list_.values.size() - 1;
}

ValueId JobBuilder::join(std::span<const ValueId> parts, std::span<const ImageSize> sizes) {
  const ValueId whole = new_value(0);
  for (size_t i = 0; i < parts.size(); ++i) {
    const ValueId part =
        list_.values[parts[i]].whole ? add_job(copy(sizes[i], chip_), parts[i]) : parts[i];
    list_.values[part].whole = whole;
    list_.values[part].offset_in_whole = list_.values[whole].bytes;
    list_.values[whole].bytes += list_.values[part].bytes;
  }
  return whole;
}

ValueId JobBuilder::add_job(TpJob job, ValueId input) {
  const ValueId output = new_value(job.output_bytes);
  list_.jobs.push_back({std::move(job), input, output, source_});
  return output;
}

ValueId JobBuilder::add_job(const NnJob& job, const KernelBank& bank, ValueId input) {
  const ValueId output = new_value(job.output.bytes());
  add_job(job, bank, input, output);
  return output;
}

void JobBuilder::add_job(const NnJob& job, const KernelBank& bank, ValueId input, ValueId output) {
  NnDescriptor descriptor = describe(job, chip_);
  Coefficients coefficients = encode_coefficients(bank, descriptor, chip_);
  choose_caching(chip_, coefficients.cached_bytes, descriptor);
  list_.jobs.push_back({EncodedNnJob{descriptor, base::SharedBytes(std::move(coefficients.bytes))},
                        input, output, source_});
}

Planes JobBuilder::rearrange(const Planes& input, ChannelOrder order, uint8_t zero_point,
                             std::span<const uint8_t> gains, int unit) {
  const std::vector<int32_t> sources = planes_of(input.order);
  const bool keeps_order = order == input.order;
  const ValueId output = new_value(input.size.bytes());
  for (int64_t first = 0; first < input.size.channels; first += kBlockChannels) {
    ImageSize size = input.size;
    size.channels = std::min<int64_t>(kBlockChannels, size.channels - first);
    NnJob job = plan_rearrangement(size, keeps_order, chip_);
    job.input_zero_point = job.output_zero_point = zero_point;
    job.scale = 1.0F / static_cast<float>(unit);
    const size_t taps = static_cast<size_t>(job.kernel_rows) * job.kernel_columns;
    KernelBank bank{.planes_per_kernel = 1,
                    .weights = std::vector<uint8_t>(size.channels * taps),
                    .run_length_coded = taps > 1};
    for (const int32_t channel : std::span(order).subspan(first, size.channels)) {
      bank.weights[bank.kernels.size() * taps] = gains.empty() ? unit : gains[channel];
      bank.kernels.push_back({.first_plane = sources[channel] - first});
    }
    const ValueId from = part_of(input.value, first * size.pixels(), size.bytes());
    add_job(job, bank, from, part_of(output, first * size.pixels(), size.bytes()));
  }
  return {output, input.size, std::move(order)};
}

void JobBuilder::restore_order(ir::TensorId id) {
  const std::optional<Planes>& planes = forms_.at(id).planar;
  if (!planes || std::ranges::is_sorted(planes->order)) return;
  define(id, rearrange(*planes, natural_order(planes->size.channels), zero_point_of(id)));
}

ValueId JobBuilder::interleaved(ir::TensorId id) {
  restore_order(id);
  Forms& forms = forms_.at(id);
  if (!forms.interleaved) {
    forms.interleaved =
        add_job(detranspose(forms.planar->size, zero_point_of(id)), forms.planar->value);
  }
  return *forms.interleaved;
}

ValueId JobBuilder::planar(ir::TensorId id, ImageSize size, bool even_one_pixel) {
  restore_order(id);
  return planes_in_any_order(id, size, even_one_pixel).value;
}

Planes JobBuilder::planes_in_any_order(ir::TensorId id, ImageSize size, bool even_one_pixel) {
  std::optional<Planes>& planes = forms_.at(id).planar;
  if (planes && planes->size.channels == size.channels) return {planes->value, size, planes->order};
  const ValueId source = interleaved(id);
  ChannelOrder order = natural_order(size.channels);
  if (size.pixels() == 1 && !even_one_pixel) return {source, size, std::move(order)};
  return planes.emplace(
      Planes{add_job(transpose(size, zero_point_of(id)), source), size, std::move(order)});
}

std::optional<ImageSize> JobBuilder::only_planar(ir::TensorId id) const {
  const Forms& forms = forms_.at(id);
  return forms.interleaved ? std::nullopt : std::optional(forms.planar->size);
}

void JobBuilder::define(ir::TensorId id, Planes planes) {
  const bool both_layouts = (planes.size.pixels() == 1 || planes.size.channels == 1) &&
                            std::ranges::is_sorted(planes.order);
  const std::optional<ValueId> interleaved =
      both_layouts ? std::optional(planes.value) : std::nullopt;
  forms_[id] = {interleaved, std::move(planes)};
}

void JobBuilder::define_planar(ir::TensorId id, ValueId value, ImageSize size) {
  define(id, {value, size, natural_order(size.channels)});
}

void JobBuilder::define_interleaved(ir::TensorId id, ValueId value) { forms_[id] = {value}; }

}  // namespace npuforge::vivante
