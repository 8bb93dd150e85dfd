// The coefficient codecs against each other: whatever is encoded decodes to what it was.
#include <numeric>

#include "rig.h"
#include "targets/vivante/compile/coefficient_encoder.h"
#include "targets/vivante/compile/huffman_encoder.h"
#include "targets/vivante/hw/coefficient_format.h"
#include "targets/vivante/sim/coefficient_decoder.h"
#include "targets/vivante/sim/huffman_decoder.h"

namespace npuforge::vivante {
namespace {

using test::Random;

/// Noise round a centre, a slow drift, or a few bytes between long runs.
std::vector<uint8_t> random_stream(Random& random, int kind, int centre) {
  const int spread = random.one_of({1, 6, 40, 128});
  std::vector<uint8_t> bytes;
  for (int left = random.between(1, 400); left > 0; --left) {
    const int noise = random.between(-spread, spread);
    if (kind == 1) centre += noise / 16;
    bytes.push_back(centre + (kind == 1 ? 0 : noise));
    if (kind == 2)
      bytes.insert(bytes.end(), random.between(0, random.one_of({3, 40, 900})), centre);
  }
  return bytes;
}

std::vector<ByteRuns> runs_of(const std::vector<std::vector<uint8_t>>& streams) {
  std::vector<ByteRuns> runs(streams.size());
  for (size_t core = 0; core < streams.size(); ++core) {
    for (const uint8_t byte : streams[core]) runs[core].append(byte);
  }
  return runs;
}

void expect_decodes_to(base::ByteView buffer, const std::vector<std::vector<uint8_t>>& streams) {
  const HuffmanHeader header = HuffmanHeader::unpack(buffer);
  size_t start = kCoefficientHeaderBytes;
  for (size_t core = 0; core < streams.size(); ++core) {
    HuffmanDecoder decoder(header, buffer.subspan(start), header.stream_bits[core]);
    std::vector<uint8_t> decoded(streams[core].size());
    for (uint8_t& byte : decoded) byte = decoder.take(1).byte;
    EXPECT_EQ(decoded, streams[core]);
    start += (header.stream_bits[core] + 511) / 512 * 64;
  }
  EXPECT_EQ(start, buffer.size());
}

TEST(Huffman, TheChosenHeaderSuitsTheBytesAndGivesThemBack) {
  std::array<int, 3> suited{};
  test::for_all_seeds(150, [&](Random& random) {
    const int kind = random.between(0, 2);
    const int centre = random.between(0, 255);
    std::vector<std::vector<uint8_t>> streams(random.between(1, 3));
    for (auto& stream : streams) stream = random_stream(random, kind, centre);
    const std::vector<ByteRuns> runs = runs_of(streams);
    HuffmanHeader header = choose_header(runs);
    expect_decodes_to(encode_huffman(runs, header), streams);
    if ((header.delta ? 1 : header.runs.empty() ? 0 : 2) == kind) ++suited[kind];
  });
  EXPECT_THAT(suited, testing::Each(testing::Gt(10)));
}

TEST(Huffman, AnyHeaderGivesTheBytesBack) {
  test::for_all_seeds(300, [](Random& random) {
    HuffmanHeader header{.delta = random.chance(0.5), .offset = random.bytes(1)[0]};
    std::iota(header.classes.begin(), header.classes.end(), 0);
    if (random.chance(0.7)) {
      header.runs.resize(kRunTableSizes[random.between(0, 3)]);
      for (int& run : header.runs) run = random.between(1, random.one_of({8, 256}));
      header.runs[random.between(0, std::ssize(header.runs) - 1)] = 1;
      header.classes[random.between(1, 6)] = kLongTableClass;
    }
    for (int& item_class : header.classes)
      std::swap(item_class, header.classes[random.between(0, 7)]);
    const std::vector<std::vector<uint8_t>> streams{
        random_stream(random, random.between(0, 2), header.offset)};
    expect_decodes_to(encode_huffman(runs_of(streams), header), streams);
  });
}

struct RandomJob {
  const Chip& chip;
  NnDescriptor job;
  KernelBank bank;

  explicit RandomJob(Random& random) : chip(random_chip(random)) {
    job.kernel_rows = random.one_of({1, 1, 2, 3, 5, 9});
    job.kernel_columns = random.chance(0.8) ? job.kernel_rows : random.between(1, 7);
    job.output_channels = random.between(1, 40);
    job.depthwise = chip.is_v8() && random.chance(0.3) ? 1 : 0;
    job.kernel_depth = job.depthwise != 0 ? job.output_channels : random.between(1, 30);
    job.kernels_per_group = random.between(1, 12);
    job.weight_zero_point = random.between(0, 255);
    job.border_value = chip.input_offset();  // which leaves the biases as they are
    job.output_row_bytes = job.output_plane_rows = 7;

    bank.planes_per_kernel = job.depthwise != 0 ? 1 : random.between(1, job.kernel_depth);
    bank.run_length_coded = random.chance(0.5);
    for (int kernel = 0; kernel < job.output_channels; ++kernel) {
      const int first = random.between(0, job.kernel_depth - bank.planes_per_kernel);
      bank.kernels.push_back(
          {random.between(-999999, 999999), job.depthwise != 0 ? kernel : first});
    }
    bank.weights = random.bytes(job.output_channels * bank.planes_per_kernel * taps());
    const double sparsity = random.one_of({0.0, 0.5, 0.95});
    for (uint8_t& weight : bank.weights) {
      if (random.chance(sparsity)) weight = job.weight_zero_point;
    }
  }

  int64_t taps() const { return job.kernel_rows * job.kernel_columns; }

  kernels::PlanarFilter expected(int64_t channel) const {
    kernels::PlanarFilter filter{.bias = bank.kernels[channel].bias};
    for (int plane = 0; plane < job.kernel_depth; ++plane) {
      const uint8_t* weights = bank.plane(channel, plane, taps());
      if (!weights || std::count(weights, weights + taps(), job.weight_zero_point) == taps())
        continue;
      filter.planes.push_back(plane);
      for (int64_t tap = 0; tap < taps(); ++tap)
        filter.weights.push_back(static_cast<int16_t>(weights[tap] - job.weight_zero_point));
    }
    return filter;
  }
};

TEST(Coefficients, EveryChipsFormatGivesTheKernelsBack) {
  test::for_all_seeds(400, [](Random& random) {
    const RandomJob sample(random);
    const Coefficients encoded = encode_coefficients(sample.bank, sample.job, sample.chip);
    auto filters = decode_coefficients(encoded.bytes, sample.job, sample.chip);
    std::ranges::sort(filters, {}, &kernels::PlanarFilter::output_offset);
    ASSERT_EQ(std::ssize(filters), sample.job.output_channels);
    for (size_t channel = 0; channel < filters.size(); ++channel) {
      const kernels::PlanarFilter expected = sample.expected(channel);
      EXPECT_EQ(filters[channel].output_offset, channel * 49);
      EXPECT_EQ(filters[channel].bias, expected.bias);
      EXPECT_EQ(filters[channel].planes, expected.planes);
      EXPECT_EQ(filters[channel].weights, expected.weights);
    }
  });
}

TEST(Coefficients, AHuffmanStreamThatEndsEarlyIsRefused) {
  test::for_all_seeds(60, [](Random& random) {
    const RandomJob sample(random);
    if (sample.chip.coefficient_format == CoefficientFormat::kPlain) return;
    std::vector<uint8_t> bytes = encode_coefficients(sample.bank, sample.job, sample.chip).bytes;
    const auto decoding = [&] { decode_coefficients(bytes, sample.job, sample.chip); };
    HuffmanHeader header = HuffmanHeader::unpack(bytes);
    header.stream_bits[0] = random.between(1, header.stream_bits[0] - 1);
    std::ranges::copy(header.pack(), bytes.begin());
    EXPECT_THAT(decoding, test::rejects("coefficients of core 0: the bit stream ends early"));
    bytes.resize(kCoefficientHeaderBytes + 1);
    EXPECT_THAT(decoding, test::rejects("coefficients of core 0: truncated: the section"));
  });
}

}  // namespace
}  // namespace npuforge::vivante
