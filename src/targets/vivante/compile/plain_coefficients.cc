#include <algorithm>

#include "base/arithmetic.h"
#include "base/bit_stream.h"
#include "targets/vivante/compile/coefficient_encoder.h"
#include "targets/vivante/hw/coefficient_format.h"

namespace npuforge::vivante {
namespace {

struct BitCounter {
  int64_t bits = 0;
  void write(uint32_t /*value*/, int count) { bits += count; }
};

/// Writes one core's section to a BitWriter, or measures it with a BitCounter.
template <typename Sink>
class SectionEncoder {
 public:
  SectionEncoder(const KernelBank& bank, const NnDescriptor& job, const Chip& chip, int run_bits)
      : bank_(bank),
        job_(job),
        chip_(chip),
        order_(tap_order(job.kernel_rows, job.kernel_columns)),
        taps_(std::ssize(order_)),
        run_bits_(run_bits) {}

  Sink encode(std::span<const int64_t> channels) && {
    sink_.write(run_bits_, kRunLengthWidthBits);
    sink_.write(channels.size(), kKernelCountBits);
    const int64_t slice = planes_per_slice(job_.kernel_rows, job_.kernel_columns);
    while (!channels.empty()) {
      const auto group = channels.first(std::min<size_t>(channels.size(), job_.kernels_per_group));
      channels = channels.subspan(group.size());
      for (int64_t first = 0; first < job_.kernel_depth; first += slice) {
        const int64_t end = std::min(first + slice, job_.kernel_depth);
        for (const int64_t channel : group) {
          for (int64_t plane = first; plane < end; ++plane) put_plane(channel, plane);
          if (end == job_.kernel_depth) put_word(channel * job_.output_plane_bytes());
        }
        // Streams that ran on boards never carry a run from plane to plane in their last group.
        if (channels.empty()) close_run();
      }
    }
    return std::move(sink_);
  }

 private:
  void put_plane(int64_t channel, int64_t plane) {
    const uint8_t* weights = bank_.plane(channel, plane, taps_);
    int64_t tap = 0;
    if (plane == 0) {
      put_weight(weights ? weights[order_[0]] : job_.weight_zero_point);
      put_word(bank_.stored_bias(channel, job_, chip_));
      tap = 1;
    }
    if (!weights) {
      zeros_ += taps_ - tap;
      return;
    }
    for (; tap < taps_; ++tap) put_weight(weights[order_[tap]]);
  }

  void put_weight(uint8_t weight) {
    if (weight == job_.weight_zero_point) {
      ++zeros_;
    } else {
      put_tokens(weight);
    }
  }

  /// Writes the pending zeros and then `weight`. A full run takes one more zero as its weight.
  void put_tokens(uint8_t weight) {
    const uint32_t longest = (1U << run_bits_) - 1;
    for (int64_t full = zeros_ >> run_bits_; full > 0; --full) {
      sink_.write(longest | job_.weight_zero_point << run_bits_, run_bits_ + 8);
    }
    sink_.write((zeros_ & longest) | weight << run_bits_, run_bits_ + 8);
    zeros_ = 0;
  }

  void close_run() {
    if (zeros_ == 0) return;
    --zeros_;
    put_tokens(job_.weight_zero_point);
  }

  void put_word(uint32_t word) {
    close_run();
    sink_.write(word, 32);
  }

  const KernelBank& bank_;
  const NnDescriptor& job_;
  const Chip& chip_;
  std::vector<int> order_;
  int64_t taps_;
  int run_bits_;
  int64_t zeros_ = 0;
  Sink sink_;
};

/// The size falls and then rises with the width, so the search stops at the first rise.
int best_run_bits(const KernelBank& bank, const NnDescriptor& job,
                  const std::vector<Channels>& cores, const Chip& chip) {
  int64_t fewest_words = INT64_MAX;
  for (int run_bits = chip.max_run_length_bits; run_bits >= 0; --run_bits) {
    int64_t words = 0;
    for (const Channels& channels : cores) {
      words += base::ceil_div(
          SectionEncoder<BitCounter>(bank, job, chip, run_bits).encode(channels).bits, 32);
    }
    if (words > fewest_words) return run_bits + 1;
    fewest_words = words;
  }
  return 0;
}

}  // namespace

Coefficients encode_plain_coefficients(const KernelBank& bank, const NnDescriptor& job,
                                       const Chip& chip) {
  const std::vector<Channels> cores = deal_channels(job, chip);
  const int run_bits = bank.run_length_coded ? best_run_bits(bank, job, cores, chip) : 0;

  Coefficients result{std::vector<uint8_t>(kCoefficientHeaderBytes)};
  for (size_t core = 0; core < cores.size(); ++core) {
    std::vector<uint8_t> section =
        SectionEncoder<base::BitWriter>(bank, job, chip, run_bits).encode(cores[core]).finish();
    section.resize(base::round_up(section.size(), kSectionAlignment));
    base::store<uint32_t>(&result.bytes[core * sizeof(uint32_t)], section.size());
    result.bytes.insert(result.bytes.end(), section.begin(), section.end());
    result.cached_bytes = std::max(result.cached_bytes, std::ssize(section) * std::ssize(cores));
  }
  return result;
}

}  // namespace npuforge::vivante
