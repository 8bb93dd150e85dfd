#include "targets/rockchip/sim/convolver.h"

#include <variant>

#include "numeric/float16.h"

namespace npuforge::rockchip {

using kernels::TiledWeights;

/// Stored weights in the kernels' order.
class PackedWeights {
 public:
  PackedWeights(const Convolution& convolution, Resources& resources)
      : resources_(resources),
        stored_(convolution.weights),
        source_(convolution.weight_bytes.base()),
        writes_(convolution.weight_bytes.region->writes),
        packed_(is_float(convolution.type) ? Packed(TiledWeights<float>(stored_.filter))
                                           : Packed(TiledWeights<int16_t>(stored_.filter))),
        charge_(resources.budget,
                std::visit([](const auto& packed) { return packed.bytes(); }, packed_)) {
    resources.budget.allow_for(*convolution.weight_bytes.region);
    std::visit([&](auto& packed) { pack(packed); }, packed_);
  }
  ~PackedWeights() { resources_.weights.erase(stored_); }

  template <typename Weight>
  const TiledWeights<Weight>& current() {
    auto& packed = std::get<TiledWeights<Weight>>(packed_);
    if (writes_when_packed_ != *writes_) pack(packed);
    return packed;
  }

 private:
  using Packed = std::variant<TiledWeights<int16_t>, TiledWeights<float>>;
  static constexpr size_t kGroupBytes = 64;

  /// Stored as [group of kernels][group of channels][tap][kernel][channel]. The last group of each
  /// kind is simply shorter.
  template <typename Weight>
  void pack(TiledWeights<Weight>& packed) {
    constexpr size_t kElementBytes = kernels::kElementBytes<Weight>;
    constexpr size_t kGroupKernels = 32 / kElementBytes;
    const kernels::TiledFilter& filter = stored_.filter;
    const size_t group_channels = filter.depthwise ? kGroupBytes / kElementBytes : 32;
    const size_t used_kernels = std::min(stored_.kernels, filter.output_channels);
    const size_t used_channels = filter.depthwise
                                     ? std::min(filter.input_channels, filter.output_channels)
                                     : filter.input_channels;
    const uint8_t* from = source_;
    for (size_t first_kernel = 0; first_kernel < used_kernels; first_kernel += kGroupKernels) {
      const size_t end = std::min(first_kernel + kGroupKernels, stored_.kernels);
      for (size_t first = 0; first < stored_.channels; first += group_channels) {
        const size_t stored = std::min(group_channels, stored_.channels - first);
        const Range used{first, std::clamp(used_channels, first, first + stored)};
        for (size_t tap = 0; tap < filter.taps(); ++tap) {
          for (size_t kernel = first_kernel; kernel < end;
               ++kernel, from += stored * kElementBytes) {
            if (kernel < used_kernels && !used.empty()) pack_run(from, kernel, tap, used, packed);
          }
        }
      }
    }
    writes_when_packed_ = *writes_;
  }

  template <typename Weight>
  void pack_run(const uint8_t* from, size_t kernel, size_t tap, Range channels,
                TiledWeights<Weight>& packed) const {
    kernels::PackedOf<Weight> run[kGroupBytes];
    if constexpr (std::is_same_v<Weight, float>) {
      std::memcpy(run, from, channels.size() * sizeof *run);
    } else {
      for (size_t i = 0; i < channels.size(); ++i) {
        run[i] = static_cast<int16_t>(
            base::load<int8_t>(from + i) +
            stored_.offsets[stored_.filter.depthwise ? channels.begin + i : kernel]);
      }
    }
    packed.set(kernel, tap, channels.begin, {run, channels.size()});
  }

  Resources& resources_;
  StoredWeights stored_;
  /// Both are the buffer's, which outlives the job that first asked for these weights.
  const uint8_t* source_;
  const uint64_t* writes_;
  Packed packed_;
  Budget::Charge charge_;
  uint64_t writes_when_packed_ = 0;
};

namespace {

std::shared_ptr<PackedWeights> shared_weights(const Convolution& convolution,
                                              Resources& resources) {
  std::shared_ptr<PackedWeights> weights = resources.weights[convolution.weights].lock();
  if (!weights) {
    weights = std::make_shared<PackedWeights>(convolution, resources);
    resources.weights[convolution.weights] = weights;
  }
  return weights;
}

template <typename Weight>
std::vector<Weight> padding_of(const Convolution& convolution) {
  const kernels::TiledFilter& filter = convolution.weights.filter;
  std::vector<Weight> padding(filter.tiles() * filter.tile_channels);
  for (size_t channel = 0; channel < padding.size(); ++channel) {
    if constexpr (std::is_same_v<Weight, float>) {
      // A guess: the vendor pads float16 with nothing but zero.
      padding[channel] = (filter.bfloat ? numeric::from_bfloat16
                                        : numeric::from_float16)(convolution.pad_value & 0xFFFF);
    } else {
      // As a board does it.
      const bool second_byte = filter.depthwise && channel % 2 == 1 && channel < 32;
      padding[channel] = static_cast<int16_t>(
          ((convolution.pad_value >> (second_byte ? 8 : 0) & 0xFF) ^ 0x80) - 0x80);
    }
  }
  return padding;
}

std::vector<std::array<uint8_t, 256>> tabulate(const InputConverter& converter) {
  std::vector<std::array<uint8_t, 256>> results(converter.period);
  for (size_t channel = 0; channel < results.size(); ++channel) {
    for (int byte = 0; byte < 256; ++byte) {
      const int value = converter.signed_input ? static_cast<int8_t>(byte) : byte;
      results[channel][byte] = saturate<int8_t>(converter.channels[channel](value));
    }
  }
  return results;
}

}  // namespace

SpreadFeatures::SpreadFeatures(const Convolution& convolution, std::vector<uint8_t>& staging)
    : size_{static_cast<size_t>(convolution.window.rows.input),
            static_cast<size_t>(convolution.window.columns.input)},
      steps_(*convolution.spread),
      surfaces_(convolution.weights.filter.tiles()),
      source_row_pitch_(convolution.row_pitch),
      source_surface_pitch_(convolution.surface_pitch),
      padding_{static_cast<uint8_t>(convolution.pad_value),
               static_cast<uint8_t>(convolution.pad_value >> (is_float(convolution.type) ? 8 : 0))},
      staging_(staging) {
  staging.resize(std::max(staging.size(), surfaces_ * surface_pitch()));
}

uint8_t* SpreadFeatures::spread(const uint8_t* features) const {
  uint8_t* result = staging_.data();
  for (size_t i = 0; i < surfaces_ * surface_pitch(); i += padding_.size())
    base::store(result + i, padding_);
  for (size_t surface = 0; surface < surfaces_; ++surface) {
    for (size_t y = 0; y * steps_.rows < size_.rows; ++y) {
      const uint8_t* from = features + surface * source_surface_pitch_ + y * source_row_pitch_;
      uint8_t* to = result + surface * surface_pitch() + y * steps_.rows * row_pitch();
      for (size_t x = 0; x * steps_.columns < size_.columns; ++x)
        std::memcpy(to + x * steps_.columns * kAtomBytes, from + x * kAtomBytes, kAtomBytes);
    }
  }
  return result;
}

template <typename Sum>
Convolver<Sum>::Convolver(const Convolution& convolution, const Placement& destination,
                          kernels::Threading threading, Resources& resources)
    : features_(convolution.features,
                convolution.converter || convolution.features.overlaps(destination),
                resources.staging[0]),
      feature_bytes_(convolution.features.bytes.size()),
      weights_(shared_weights(convolution, resources)) {
  if (convolution.spread) spread_.emplace(convolution, resources.staging[2]);
  kernel_ = kernels::make_tiled_kernel<Weight>(
      {convolution.weights.filter, convolution.window,
       spread_ ? spread_->row_pitch() : convolution.row_pitch,
       spread_ ? spread_->surface_pitch() : convolution.surface_pitch,
       padding_of<Weight>(convolution)},
      resources.workspace, threading, resources.tuning.instruction_set);
  if (convolution.converter) conversions_ = tabulate(*convolution.converter);
}

template <typename Sum>
void Convolver<Sum>::run(const kernels::SlabSink<Sum>& sink) const {
  uint8_t* features = features_.fetch();
  // Every pitch is a multiple of the converter's period.
  for (size_t channel = 0; channel < conversions_.size(); ++channel) {
    const std::array<uint8_t, 256>& results = conversions_[channel];
    for (size_t i = channel, end = feature_bytes_, step = conversions_.size(); i < end; i += step)
      features[i] = results[features[i]];
  }
  kernel_->run(spread_ ? spread_->spread(features) : features, weights_->current<Weight>(), sink);
}

template class Convolver<int32_t>;
template class Convolver<float>;

}  // namespace npuforge::rockchip
