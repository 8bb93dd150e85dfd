#include "llm/convert/weights_writer.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "base/arithmetic.h"
#include "base/error.h"
#include "base/file.h"
#include "base/thread_pool.h"
#include "llm/convert/quantizer.h"
#include "numeric/float16.h"

namespace npuforge::llm {
namespace {

/// About how many weights are converted between two writes.
constexpr int64_t kBatchWeights = 1 << 21;

/// How far stored weights lie from the source's. A weight that is not finite makes a sum so.
struct Deviation {
  double squared_weights = 0;
  double squared_errors = 0;
  float largest = 0;

  void add(float weight, float stored) {
    const double error = stored - weight;
    squared_weights += static_cast<double>(weight) * weight;
    squared_errors += error * error;
    largest = std::max(largest, std::abs(stored - weight));
  }

  void add(const Deviation& other) {
    squared_weights += other.squared_weights;
    squared_errors += other.squared_errors;
    largest = std::max(largest, other.largest);
  }
};

/// Converts the bands of one tensor. Each thread has its own.
class BandConverter {
 public:
  explicit BandConverter(const Recipe& recipe)
      : recipe_(recipe), row_(recipe.padded.columns), importance_(recipe.importance) {
    importance_.resize(row_.size(), 1);
    if (recipe.format) groups_.resize(kBandRows * row_.size() / kGroupSize);
  }

  Deviation convert(int64_t band, uint8_t* out) {
    const int64_t first = band * kBandRows;
    const int64_t rows = std::clamp<int64_t>(recipe_.extent.rows - first, 0, kBandRows);
    return recipe_.format ? write_tiles(first, rows, out) : write_plainly(first, rows, out);
  }

 private:
  /// Fills `row_`, and returns the blocks that it came from.
  const uint8_t* read_row(int64_t row) {
    if (const int64_t head = recipe_.interleaved_head; head != 0) {
      const int64_t inside = row % head;
      row += 2 * (inside % (head / 2)) + inside / (head / 2) - inside;
    }
    const uint8_t* blocks =
        recipe_.source.data() + row * (recipe_.source.size() / recipe_.extent.rows);
    gguf::decode(*recipe_.source_type, blocks, std::span(row_).first(recipe_.extent.columns));
    return blocks;
  }

  Deviation write_plainly(int64_t first, int64_t rows, uint8_t* out) {
    Deviation deviation;
    for (int64_t row = 0; row < rows; ++row) {
      read_row(first + row);
      for (float weight : row_) {
        weight *= recipe_.factor;
        // Adding 0 would lose the sign of a zero.
        if (recipe_.addend != 0) weight += recipe_.addend;
        const uint16_t bits = numeric::to_bfloat16(weight);
        base::store(out, bits);
        out += sizeof bits;
        deviation.add(weight, numeric::from_bfloat16(bits));
      }
    }
    return deviation;
  }

  Deviation write_tiles(int64_t first, int64_t rows, uint8_t* out) {
    const TileFormat format = *recipe_.format;
    const TileLayout& layout = layout_of(format);
    const gguf::BlockType& type = *recipe_.source_type;
    const bool keeps_codes = can_keep_codes(type, format);
    const int64_t in_row = layout.groups_in_row();
    Deviation deviation;
    std::ranges::fill(groups_, Group{});
    for (int64_t row = 0; row < rows; ++row) {
      const uint8_t* blocks = read_row(first + row);
      for (int64_t g = 0; g * kGroupSize < recipe_.extent.columns; ++g) {
        const GroupValues weights(&row_[g * kGroupSize], kGroupSize);
        Group& group = groups_[(g / in_row * kBandRows + row) * in_row + g % in_row];
        group = keeps_codes ? keep_codes(type, blocks + g * type.bytes, format)
                            : quantize(format, weights,
                                       GroupValues(&importance_[g * kGroupSize], kGroupSize));
        for (int i = 0; i < kGroupSize; ++i) deviation.add(weights[i], group.weight(i));
      }
    }
    for (size_t at = 0; at < groups_.size(); at += layout.groups(), out += layout.bytes) {
      pack_tile(format, CodeOrder::kHalves, std::span(groups_).subspan(at, layout.groups()), out);
    }
    return deviation;
  }

  const Recipe& recipe_;
  std::vector<float> row_;
  std::vector<float> importance_;
  std::vector<Group> groups_;  ///< tile after tile
};

/// Gives back the mapped pages of the source's first `rows`, so that memory in use stays small.
void release_rows(const Recipe& recipe, int64_t rows) {
  const size_t bytes =
      recipe.source.size() / recipe.extent.rows * std::min(rows, recipe.extent.rows);
  base::release_pages(recipe.source.share(recipe.source.view().first(bytes)));
}

ConvertedTensor write_tensor(const Recipe& recipe, const PackOptions& options,
                             base::ThreadPool& pool, DraftFolder& folder) {
  const uint64_t bytes = recipe.entry.end - recipe.entry.begin;
  const uint64_t band_bytes = bytes * kBandRows / recipe.padded.rows;
  const int64_t bands = base::ceil_div(recipe.padded.rows, kBandRows);
  const int64_t batch = std::min(
      bands, base::round_up(base::ceil_div(kBatchWeights, kBandRows * recipe.padded.columns),
                            pool.threads()));
  std::vector<BandConverter> converters(pool.threads(), BandConverter(recipe));
  std::vector<uint8_t> buffer(batch * band_bytes);
  std::vector<Deviation> deviations(batch);
  Deviation total;
  for (int64_t first = 0; first < bands; first += batch) {
    if (options.stop != nullptr && *options.stop)
      base::fail("the conversion was stopped; no pack was made");
    const int64_t count = std::min(batch, bands - first);
    pool.parallel_for(count, [&](size_t task, int worker) {
      deviations[task] = converters[worker].convert(first + static_cast<int64_t>(task),
                                                    &buffer[task * band_bytes]);
    });
    for (int64_t task = 0; task < count; ++task) total.add(deviations[task]);
    if (!std::isfinite(total.squared_errors)) {
      base::reject("tensor {}: it holds a NaN or an infinity, so the source is damaged",
                   recipe.source_name);
    }
    folder.append(
        std::span(buffer).first(std::min(count * band_bytes, bytes - first * band_bytes)));
    release_rows(recipe, (first + count) * kBandRows);
  }
  return {.name = recipe.entry.name,
          .type = recipe.format ? std::string(layout_of(*recipe.format).name) : recipe.entry.dtype,
          .bytes = bytes,
          .relative_error = total.squared_weights == 0
                                ? 0
                                : std::sqrt(total.squared_errors / total.squared_weights),
          .max_error = total.largest};
}

}  // namespace

std::vector<ConvertedTensor> write_weights(DraftFolder& folder, std::span<const Recipe> recipes,
                                           const PackOptions& options) {
  std::vector<safetensors::Entry> entries;
  for (const Recipe& recipe : recipes) entries.push_back(recipe.entry);
  folder.add(std::string(kPackFile), safetensors::write_header(entries));

  base::ThreadPool pool(base::thread_count(options.threads));
  std::vector<ConvertedTensor> tensors;
  for (const Recipe& recipe : recipes) {
    tensors.push_back(write_tensor(recipe, options, pool, folder));
    if (options.progress) options.progress(tensors.back(), tensors.size(), recipes.size());
  }
  return tensors;
}

}  // namespace npuforge::llm
