#include "targets/vivante/compile/coefficient_encoder.h"

#include <algorithm>
#include <numeric>
#include <string_view>

#include "base/arithmetic.h"
#include "targets/vivante/compile/huffman_encoder.h"
#include "targets/vivante/hw/coefficient_format.h"

namespace npuforge::vivante {
namespace {

/// The kernel count, and then whatever `put_group(stream, channels)` appends for each group.
template <typename PutGroup>
std::vector<ByteRuns> streams_of(const NnDescriptor& job, const Chip& chip, PutGroup put_group) {
  std::vector<ByteRuns> streams;
  for (const Channels& channels : deal_channels(job, chip)) {
    ByteRuns& stream = streams.emplace_back();
    stream.append_number(channels.size(), kKernelCountBits);
    for (std::span<const int64_t> left = channels; !left.empty();) {
      const auto group = left.first(std::min<size_t>(left.size(), job.kernels_per_group));
      put_group(stream, group);
      left = left.subspan(group.size());
    }
  }
  return streams;
}

Coefficients encode_with_inline_biases(const KernelBank& bank, const NnDescriptor& job,
                                       const Chip& chip) {
  const std::vector<int> order = tap_order(job.kernel_rows, job.kernel_columns);
  const int64_t slice = planes_per_slice(job.kernel_rows, job.kernel_columns);
  const auto put_turn = [&](ByteRuns& stream, int64_t channel, int64_t first) {
    if (first == 0) stream.append_number(bank.stored_bias(channel, job, chip), 32);
    const int64_t end = std::min(first + slice, job.kernel_depth);
    for (int64_t plane = first; plane < end; ++plane) {
      const uint8_t* weights = bank.plane(channel, plane, std::ssize(order));
      if (!weights) {
        stream.append(job.weight_zero_point, std::ssize(order));
        continue;
      }
      for (const int tap : order) stream.append(weights[tap]);
    }
    if (end == job.kernel_depth) stream.append_number(channel * job.output_plane_bytes(), 32);
  };
  const std::vector<ByteRuns> streams = streams_of(job, chip, [&](ByteRuns& stream, auto group) {
    for (int64_t first = 0; first < job.kernel_depth; first += slice) {
      for (const int64_t channel : group) put_turn(stream, channel, first);
    }
  });

  HuffmanHeader header = choose_header(streams);
  Coefficients result{encode_huffman(streams, header)};
  const int64_t largest = base::ceil_div(std::ranges::max(header.stream_bits), 8);
  result.cached_bytes = base::round_up(largest, kSectionAlignment) * std::ssize(streams);
  return result;
}

/// The header that has run on boards. It ranks the classes by the weights as the model holds them,
/// and not as the streams do, which costs space. The sorting network decides between equal counts.
HuffmanHeader proven_header(const KernelBank& bank, int64_t weights) {
  std::array<int64_t, kHuffmanSymbols.size()> counts{};
  counts[0] = weights - std::ssize(bank.weights);
  for (const uint8_t weight : bank.weights) {
    const uint8_t byte = bank.was_signed ? weight ^ 0x80 : weight;
    ++counts[byte == 0xFF ? 1 : class_without_runs(byte)];
  }
  HuffmanHeader header;
  std::iota(header.classes.begin(), header.classes.end(), 0);
  constexpr std::string_view kPairs = "02 13 46 57 04 15 26 37 01 23 45 67 24 35 14 36 12 34 56";
  for (size_t pair = 0; pair < kPairs.size(); pair += 3) {
    int& first = header.classes[kPairs[pair] - '0'];
    int& second = header.classes[kPairs[pair + 1] - '0'];
    if (counts[first] < counts[second]) std::swap(first, second);
  }
  return header;
}

Coefficients encode_with_bias_table(const KernelBank& bank, const NnDescriptor& job,
                                    const Chip& chip) {
  const int64_t taps = job.kernel_rows * job.kernel_columns;
  const int64_t size = job.weights_per_kernel();
  const int64_t turn = weights_per_turn(job);
  const int64_t stored = bank.planes_per_kernel * taps;
  const auto put_turn = [&](ByteRuns& stream, int64_t channel, int64_t first) {
    const int64_t start = job.depthwise != 0 ? 0 : bank.kernels[channel].first_plane * taps;
    const uint8_t* weights = &bank.weights[channel * stored];
    for (int64_t index = first - start; index < first - start + turn; ++index)
      stream.append(index >= 0 && index < stored ? weights[index] - job.weight_zero_point : 0);
  };
  const std::vector<ByteRuns> streams = streams_of(job, chip, [&](ByteRuns& stream, auto group) {
    for (int64_t first = 0; first < size; first += turn) {
      for (const int64_t channel : group) put_turn(stream, channel, first);
    }
  });

  HuffmanHeader header = proven_header(bank, size * job.output_channels);
  std::vector<uint8_t> bytes = encode_huffman(streams, header);
  const size_t table = bytes.size();
  bytes.resize(table + job.output_channels * sizeof(uint32_t));
  for (int64_t channel = 0; channel < job.output_channels; ++channel)
    base::store(&bytes[table + channel * sizeof(uint32_t)], bank.stored_bias(channel, job, chip));
  const int64_t cached_bytes = std::ssize(bytes);
  return {std::move(bytes), cached_bytes};
}

}  // namespace

Coefficients encode_coefficients(const KernelBank& bank, const NnDescriptor& job,
                                 const Chip& chip) {
  if (chip.coefficient_format == CoefficientFormat::kPlain)
    return encode_plain_coefficients(bank, job, chip);
  if (chip.coefficient_format == CoefficientFormat::kHuffman)
    return encode_with_inline_biases(bank, job, chip);
  return encode_with_bias_table(bank, job, chip);
}

}  // namespace npuforge::vivante
