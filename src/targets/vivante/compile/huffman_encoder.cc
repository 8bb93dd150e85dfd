#include "targets/vivante/compile/huffman_encoder.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <numeric>
#include <utility>

#include "base/arithmetic.h"
#include "base/bit_stream.h"
#include "targets/vivante/compile/run_table.h"
#include "targets/vivante/hw/coefficient_format.h"

namespace npuforge::vivante {
namespace {

struct Item {
  int item_class = 0;
  uint32_t payload = 0;
};

/// The class is the magnitude's width, so its top bit need not be stored.
Item signed_magnitude(uint32_t magnitude, bool negative) {
  return {static_cast<int>(std::bit_width(magnitude)),
          (magnitude - std::bit_floor(magnitude)) << 1 | (negative ? 1 : 0)};
}

Item item_without_runs(uint8_t byte) {
  const bool negative = byte >= 128;
  return signed_magnitude(negative ? 255 - byte : byte, negative);
}

/// For a byte other than 0. Nine classes share eight symbols, so one may be `missing`.
Item item_beside_runs(uint8_t byte, int missing) {
  const bool negative = byte >= 128;
  const Item item = signed_magnitude(negative ? 256 - byte : byte, negative);
  return item.item_class >= kByteClass || item.item_class == missing ? Item{kByteClass, byte}
                                                                     : item;
}

/// Calls `visit(byte, count)` for what the items must give. No run of zeros follows another.
template <typename Visit>
void for_each_residual(const ByteRuns& stream, const HuffmanHeader& header, Visit visit) {
  int64_t zeros = 0;
  uint8_t previous = 0;
  for (const ByteRuns::Run run : stream.runs()) {
    const uint8_t byte = run.byte - header.offset;
    const uint8_t residual = header.delta ? byte - std::exchange(previous, byte) : byte;
    const int64_t count = header.delta ? 1 : run.count;
    if (residual != 0) {
      if (zeros != 0) visit(0, std::exchange(zeros, 0));
      visit(residual, count);
    }
    zeros += residual == 0 ? run.count : run.count - count;
  }
  if (zeros != 0) visit(0, zeros);
}

struct Statistics {
  ByteCounts bytes{};
  RunCounts runs;

  Statistics(std::span<const ByteRuns> streams, const HuffmanHeader& header) {
    for (const ByteRuns& stream : streams) {
      for_each_residual(stream, header, [&](uint8_t byte, int64_t count) {
        bytes[byte] += count;
        if (byte == 0) runs.add(count);
      });
    }
  }
};

using ClassCounts = std::array<int64_t, kLongTableClass + 1>;

/// Keeps the smallest of the headers that it is offered.
class Contest {
 public:
  /// Gives the shortest symbols to the most frequent classes, and none to `missing`.
  void offer(HuffmanHeader header, const ClassCounts& counts, int missing) {
    for (int symbol = 0; int& item_class : header.classes) {
      item_class = symbol < missing ? symbol : symbol + 1;
      ++symbol;
    }
    std::ranges::sort(header.classes, {}, [&](int it) { return std::pair(-counts[it], it); });
    int64_t bits = 0;
    for (size_t symbol = 0; symbol < kHuffmanSymbols.size(); ++symbol) {
      const int item_class = header.classes[symbol];
      bits +=
          counts[item_class] * (kHuffmanSymbols[symbol].bits() + header.payload_bits(item_class));
    }
    if (bits >= fewest_bits_) return;
    fewest_bits_ = bits;
    best_ = std::move(header);
  }

  /// `bytes` were counted before the header's offset was taken off.
  void offer_without_runs(const HuffmanHeader& header, const ByteCounts& bytes) {
    ClassCounts counts{};
    for (int byte = 0; byte < 256; ++byte)
      counts[class_without_runs(byte - header.offset)] += bytes[byte];
    offer(header, counts, kLongTableClass);
  }

  void offer_with_runs(const HuffmanHeader& header, const Statistics& statistics) {
    const std::vector<int64_t> uses = RunSplitter(header.runs).uses(statistics.runs);
    for (int missing = 1; missing < kByteClass; ++missing) {
      ClassCounts counts{};
      for (size_t entry = 0; entry < uses.size(); ++entry)
        counts[entry < kShortTableEntries ? 0 : kLongTableClass] += uses[entry];
      for (int byte = 1; byte < 256; ++byte)
        counts[item_beside_runs(byte, missing).item_class] += statistics.bytes[byte];
      offer(header, counts, missing);
    }
  }

  const HuffmanHeader& best() const { return best_; }

 private:
  HuffmanHeader best_;
  int64_t fewest_bits_ = INT64_MAX;
};

/// An item as its three stages.
struct Encoded {
  uint32_t code = 0;
  uint32_t extension = 0;
  int extension_bits = 0;
  uint32_t payload = 0;
  int payload_bits = 0;
};

/// The encoding of every byte and of every entry of the run table.
struct Codebook {
  std::array<Encoded, 256> bytes;
  std::vector<Encoded> runs;

  explicit Codebook(const HuffmanHeader& header) {
    int missing = 1;
    while (std::ranges::count(header.classes, missing) != 0) ++missing;
    for (int byte = 0; byte < 256; ++byte) {
      bytes[byte] = encode(
          header, header.runs.empty() ? item_without_runs(byte) : item_beside_runs(byte, missing));
    }
    for (uint32_t entry = 0; entry < header.runs.size(); ++entry) {
      const uint32_t beyond = entry - kShortTableEntries;
      runs.push_back(encode(
          header, entry < kShortTableEntries ? Item{0, entry} : Item{kLongTableClass, beyond}));
    }
  }

  static Encoded encode(const HuffmanHeader& header, Item item) {
    const HuffmanSymbol& symbol = kHuffmanSymbols.at(
        std::ranges::find(header.classes, item.item_class) - header.classes.begin());
    Encoded encoded{symbol.code, symbol.extension.value_or(0),
                    symbol.extension ? kHuffmanExtensionBits : 0, item.payload,
                    header.payload_bits(item.item_class)};
    if (!symbol.carries_a_bit) return encoded;
    if (symbol.extension) {
      encoded.extension |= (item.payload & 1) << (kHuffmanExtensionBits - 1);
    } else {
      encoded.code |= (item.payload & 1) << (kHuffmanCodeBits - 1);
    }
    encoded.payload >>= 1;
    --encoded.payload_bits;
    return encoded;
  }
};

class ItemWriter {
 public:
  void put(const Encoded& item) {
    stages_[0][filled_++] = item;
    if (filled_ < 2) return;
    for (const Encoded& it : stages_[0]) write(it.code, kHuffmanCodeBits);
    for (const Encoded& it : stages_[1]) write(it.extension, it.extension_bits);
    for (const Encoded& it : stages_[2]) write(it.payload, it.payload_bits);
    stages_[2] = std::exchange(stages_[1], stages_[0]);
    filled_ = 0;
  }

  /// Fills the last pair and drains the stages. The dummies' codes are those that Mesa writes.
  std::vector<uint8_t> finish(const Encoded& filler) {
    const Encoded dummy{.code = filled_ == 0 ? 0U : 4U};
    if (filled_ != 0) put(filler);
    for (int item = 0; item < 4; ++item) put(dummy);
    return std::move(writer_).finish();
  }

  uint32_t bits() const { return bits_; }

 private:
  void write(uint32_t value, int bits) {
    writer_.write(value, bits);
    bits_ += bits;
  }

  base::BitWriter writer_;
  uint32_t bits_ = 0;
  std::array<std::array<Encoded, 2>, 3> stages_{};
  size_t filled_ = 0;
};

}  // namespace

void ByteRuns::append(uint8_t byte, int64_t count) {
  constexpr uint32_t kMostCount = (1U << 24) - 1;
  while (count > 0) {
    if (runs_.empty() || runs_.back().byte != byte || runs_.back().count == kMostCount)
      runs_.push_back({byte, 0});
    const int64_t taken = std::min<int64_t>(count, kMostCount - runs_.back().count);
    runs_.back().count += taken;
    count -= taken;
  }
}

void ByteRuns::append_number(uint32_t number, int bits) {
  for (int low = 0; low < bits; low += 8) append(number >> low);
}

int class_without_runs(uint8_t byte) { return item_without_runs(byte).item_class; }

HuffmanHeader choose_header(std::span<const ByteRuns> streams) {
  Contest contest;
  const ByteCounts bytes = Statistics(streams, {}).bytes;
  for (int offset = 0; offset < 256; ++offset)
    contest.offer_without_runs({.offset = static_cast<uint8_t>(offset)}, bytes);
  contest.offer_without_runs({.delta = true}, Statistics(streams, {.delta = true}).bytes);

  const auto commonest = static_cast<uint8_t>(std::ranges::max_element(bytes) - bytes.begin());
  const Statistics statistics(streams, {.offset = commonest});
  for (std::vector<int>& table : choose_run_tables(statistics.runs))
    contest.offer_with_runs({.offset = commonest, .runs = std::move(table)}, statistics);
  return contest.best();
}

std::vector<uint8_t> encode_huffman(std::span<const ByteRuns> streams, HuffmanHeader& header) {
  const Codebook codebook(header);
  std::optional<RunSplitter> splitter;
  if (!header.runs.empty()) splitter.emplace(header.runs);

  std::vector<uint8_t> bytes(kCoefficientHeaderBytes);
  for (size_t core = 0; core < streams.size(); ++core) {
    ItemWriter writer;
    for_each_residual(streams[core], header, [&](uint8_t byte, int64_t count) {
      if (byte != 0 || !splitter) {
        for (; count > 0; --count) writer.put(codebook.bytes[byte]);
        return;
      }
      for (; count > 0; count -= header.runs[splitter->first_entry(count)])
        writer.put(codebook.runs[splitter->first_entry(count)]);
    });
    const std::vector<uint8_t> section =
        writer.finish(splitter ? codebook.runs[splitter->first_entry(1)] : codebook.bytes[0]);
    header.stream_bits.at(core) = writer.bits();
    bytes.insert(bytes.end(), section.begin(), section.end());
    bytes.resize(base::round_up(bytes.size(), kSectionAlignment));
  }
  std::ranges::copy(header.pack(), bytes.begin());
  return bytes;
}

}  // namespace npuforge::vivante
