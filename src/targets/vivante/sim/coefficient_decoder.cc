#include "targets/vivante/sim/coefficient_decoder.h"

#include <algorithm>
#include <utility>

#include "base/arithmetic.h"
#include "base/bit_stream.h"
#include "base/error.h"
#include "targets/vivante/hw/coefficient_format.h"
#include "targets/vivante/sim/huffman_decoder.h"

namespace npuforge::vivante {
namespace {

using kernels::PlanarFilter;

/// Planes must come in ascending order.
void set_weight(PlanarFilter& filter, int plane, size_t taps, size_t tap, int64_t weight) {
  if (filter.planes.empty() || filter.planes.back() != plane) {
    filter.planes.push_back(plane);
    filter.weights.resize(filter.weights.size() + taps);
  }
  filter.weights[filter.weights.size() - taps + tap] = static_cast<int16_t>(weight);
}

class PlainSection {
 public:
  PlainSection(base::ByteView section, const NnDescriptor& job, const Chip& chip)
      : bits_(section),
        job_(job),
        order_(tap_order(job.kernel_rows, job.kernel_columns)),
        run_bits_(static_cast<int>(bits_.read(kRunLengthWidthBits))),
        kernel_count_(bits_.read(kKernelCountBits)) {
    if (run_bits_ > chip.max_run_length_bits) {
      base::reject("a run length of {} bits is more than this chip's {}", run_bits_,
                   chip.max_run_length_bits);
    }
  }

  size_t kernel_count() const { return kernel_count_; }

  uint32_t read_offset() {
    if (pending_ != 0) base::reject("a run of zeros passes the end of a kernel");
    return bits_.read(32);
  }

  void decode_plane(PlanarFilter& filter, int plane) {
    if (pending_ == 0) read_token();
    if (plane == 0) filter.bias = static_cast<int32_t>(bits_.read(32));

    // Steps from token to token, so a plane of zeros costs one comparison.
    const size_t taps = order_.size();
    size_t done = 0;
    while (pending_ <= taps - done) {
      done += std::exchange(pending_, 0);
      if (last_weight_ != 0) set_weight(filter, plane, taps, order_[done - 1], last_weight_);
      if (done == taps) return;
      read_token();
    }
    pending_ -= taps - done;
  }

 private:
  void read_token() {
    const uint32_t token = bits_.read(run_bits_ + 8);
    pending_ = (token & ((1U << run_bits_) - 1)) + 1;
    last_weight_ = static_cast<int16_t>((token >> run_bits_) - job_.weight_zero_point);
  }

  base::BitReader bits_;
  const NnDescriptor& job_;
  std::vector<int> order_;
  int run_bits_;
  size_t kernel_count_;
  /// Weights of the current token that are yet to be placed: zeros, then `last_weight_`.
  size_t pending_ = 0;
  int16_t last_weight_ = 0;
};

class HuffmanSection {
 public:
  HuffmanSection(const HuffmanDecoder& bytes, const NnDescriptor& job)
      : bytes_(bytes),
        zero_point_(job.weight_zero_point),
        order_(tap_order(job.kernel_rows, job.kernel_columns)),
        kernel_count_(bytes_.take_number(kKernelCountBits)) {}

  size_t kernel_count() const { return kernel_count_; }
  uint32_t read_offset() { return bytes_.take_number(32); }

  void decode_plane(PlanarFilter& filter, int plane) {
    if (plane == 0) filter.bias = static_cast<int32_t>(bytes_.take_number(32));
    const int64_t taps = std::ssize(order_);
    for (int64_t done = 0; done < taps;) {
      const auto [byte, count] = bytes_.take(taps - done);
      for (int64_t i = done; i < done + count && byte != zero_point_; ++i)
        set_weight(filter, plane, taps, order_[i], byte - zero_point_);
      done += count;
    }
  }

 private:
  HuffmanDecoder bytes_;
  int64_t zero_point_;
  std::vector<int> order_;
  size_t kernel_count_;
};

/// Decodes a section of version 7 into the first of `filters`, and returns the others.
template <typename Section>
std::span<PlanarFilter> decode_groups(Section section, const NnDescriptor& job,
                                      std::span<PlanarFilter> filters) {
  if (section.kernel_count() > filters.size())
    base::reject("there are more kernels than the {} output channels", job.output_channels);
  const int depth = job.kernel_depth;
  const int slice = planes_per_slice(job.kernel_rows, job.kernel_columns);
  for (size_t left = section.kernel_count(); left > 0;) {
    const auto group = filters.first(std::min<size_t>(left, job.kernels_per_group));
    for (int first = 0; first < depth; first += slice) {
      const int end = std::min(first + slice, depth);
      for (PlanarFilter& filter : group) {
        for (int plane = first; plane < end; ++plane) section.decode_plane(filter, plane);
        if (end == depth) filter.output_offset = section.read_offset();
      }
    }
    filters = filters.subspan(group.size());
    left -= group.size();
  }
  return filters;
}

/// Decodes a section of version 8 into the filters of `channels`.
void decode_blocks(HuffmanDecoder bytes, const NnDescriptor& job, std::span<const int64_t> channels,
                   std::span<PlanarFilter> filters) {
  if (const uint32_t count = bytes.take_number(kKernelCountBits); count != channels.size())
    base::reject("there are {} kernels where {} belong", count, channels.size());
  const int64_t taps = job.kernel_rows * job.kernel_columns;
  const int64_t size = job.weights_per_kernel();
  const int64_t turn = weights_per_turn(job);
  const auto take_turn = [&](int64_t channel, int64_t first) {
    const int64_t end = std::min(first + turn, size);
    for (int64_t done = first; done < end;) {
      const auto [byte, count] = bytes.take(end - done);
      const int64_t weight = ((byte + job.weight_zero_point) & 0xFF) - job.weight_zero_point;
      for (int64_t i = done; i < done + count && weight != 0; ++i)
        set_weight(filters[channel], job.depthwise != 0 ? channel : i / taps, taps, i % taps,
                   weight);
      done += count;
    }
    bytes.skip(first + turn - end);
  };
  while (!channels.empty()) {
    const auto group = channels.first(std::min<size_t>(channels.size(), job.kernels_per_group));
    for (int64_t first = 0; first < size; first += turn) {
      for (const int64_t channel : group) take_turn(channel, first);
    }
    channels = channels.subspan(group.size());
  }
}

template <typename Decode>
void for_each_core(const Chip& chip, Decode decode) {
  for (int core = 0; core < chip.nn_cores; ++core)
    base::within(fmt::format("coefficients of core {}", core), [&] { decode(core); });
}

HuffmanDecoder next_stream(const HuffmanHeader& header, int core, base::ByteReader& sections) {
  const uint32_t bits = header.stream_bits[core];
  const int64_t size = base::round_up(base::ceil_div(int64_t{bits}, 8), kSectionAlignment);
  return {header, sections.take(size, "the section"), bits};
}

void decode_v7(base::ByteView head, base::ByteReader sections, const NnDescriptor& job,
               const Chip& chip, std::span<PlanarFilter> filters) {
  if (chip.coefficient_format == CoefficientFormat::kPlain) {
    for_each_core(chip, [&](int core) {
      const auto size = base::load<uint32_t>(&head[core * sizeof(uint32_t)]);
      if (size == 0) return;
      if (size % kSectionAlignment != 0) base::reject("their size {} is not aligned", size);
      filters =
          decode_groups(PlainSection(sections.take(size, "the section"), job, chip), job, filters);
    });
  } else {
    const HuffmanHeader header = HuffmanHeader::unpack(head);
    for_each_core(chip, [&](int core) {
      if (header.stream_bits[core] == 0) return;
      filters =
          decode_groups(HuffmanSection(next_stream(header, core, sections), job), job, filters);
    });
  }
  if (!filters.empty())
    base::reject("{} of the {} output channels have no kernel", filters.size(),
                 job.output_channels);
}

void decode_v8(base::ByteView head, base::ByteReader sections, const NnDescriptor& job,
               const Chip& chip, std::span<PlanarFilter> filters) {
  const HuffmanHeader header = HuffmanHeader::unpack(head);
  std::vector<Channels> dealt = deal_channels(job, chip);
  dealt.resize(chip.nn_cores);
  for_each_core(chip, [&](int core) {
    if (header.stream_bits[core] == 0 && dealt[core].empty()) return;
    decode_blocks(next_stream(header, core, sections), job, dealt[core], filters);
  });
  for (size_t channel = 0; channel < filters.size(); ++channel) {
    filters[channel].bias = sections.read<int32_t>("the table of biases");
    filters[channel].output_offset = channel * job.output_plane_bytes();
  }
}

}  // namespace

std::vector<PlanarFilter> decode_coefficients(base::ByteView buffer, const NnDescriptor& job,
                                              const Chip& chip) {
  if (const int64_t weights = job.output_channels * job.weights_per_kernel();
      weights > kMaxJobWeights) {
    base::reject("its {} weights are over the limit of {}", weights, kMaxJobWeights);
  }
  base::ByteReader sections(buffer);
  const base::ByteView head = sections.take(kCoefficientHeaderBytes, "the coefficient header");
  std::vector<PlanarFilter> filters(job.output_channels);
  if (chip.coefficient_format == CoefficientFormat::kHuffmanBiasTable) {
    decode_v8(head, sections, job, chip, filters);
  } else {
    decode_v7(head, sections, job, chip, filters);
  }
  return filters;
}

}  // namespace npuforge::vivante
