#include "llm/model/attention.h"

#include <algorithm>

#include "base/arithmetic.h"

namespace npuforge::llm {
namespace {

constexpr size_t kPage = Cache::kPagePositions;

/// The queries of this many tokens, in all heads that share a key, read the cache once.
constexpr size_t kTileTokens = 8;

void grow(std::vector<float>& values, size_t size) {
  if (values.size() < size) values.resize(size);
}

}  // namespace

Attention::Attention(const Geometry& geometry, const kernels::LanguageKernels& kernels,
                     base::ThreadPool& pool, Cache& cache)
    : geometry_(geometry),
      kernels_(kernels),
      pool_(pool),
      cache_(cache),
      heads_(geometry.heads),
      kv_heads_(geometry.kv_heads),
      head_size_(geometry.head_size),
      scratch_(pool.threads()) {}

void Attention::run(size_t layer, const LayerWeights& weights, const Rotation& rotation,
                    Batch batch, float* projected, float* mixed) {
  const size_t rows = std::min(batch.tokens, kTileTokens) * (heads_ / kv_heads_);
  for (Scratch& scratch : scratch_) {
    grow(scratch.queries, rows * head_size_);
    grow(scratch.scores, rows * base::round_up(batch.first_position + batch.tokens, kPage));
    grow(scratch.sums, rows * cache_.value_columns());
  }

  const size_t width = projected_width();
  const size_t tiles = base::ceil_div(batch.tokens, kTileTokens);
  pool_.parallel_for(tiles, [&](size_t tile, int) {
    const size_t end = std::min(batch.tokens, (tile + 1) * kTileTokens);
    for (size_t i = tile * kTileTokens; i < end; ++i) {
      prepare_heads(weights, rotation, i, projected + i * width);
    }
  });

  // Keys are transposed, so neighbouring tokens write to the same cache lines, and heads do not.
  const auto remember_head = [&](size_t kv_head, int) {
    for (size_t i = 0; i < batch.tokens; ++i) {
      remember(layer, kv_head, batch.first_position + i, projected + i * width);
    }
  };
  if (tiles > 1) pool_.parallel_for(kv_heads_, remember_head);

  pool_.parallel_for(kv_heads_ * tiles, [&](size_t task, int worker) {
    if (tiles == 1) remember_head(task, worker);
    // The last tokens take longest, so they start first.
    const size_t first = (tiles - 1 - task % tiles) * kTileTokens;
    const Batch tile{batch.first_position + first, std::min(kTileTokens, batch.tokens - first)};
    attend(layer, task / tiles, tile, projected + first * width,
           mixed + first * heads_ * head_size_, scratch_[worker]);
  });
}

void Attention::prepare_heads(const LayerWeights& weights, const Rotation& rotation, size_t index,
                              float* projected) const {
  kernels_.add(weights.mixer_bias.data(), weights.mixer_bias.size(), projected);
  for (size_t head = 0; head < heads_ + kv_heads_; ++head) {
    float* values = projected + head * head_size_;
    const std::vector<float>& gains = head < heads_ ? weights.query_norm : weights.key_norm;
    if (!gains.empty()) {
      kernels_.rms_norm(values, gains.data(), head_size_,
                        static_cast<float>(geometry_.norm_epsilon), values);
    }
    kernels_.rotate(rotation.cosines(index), rotation.sines(index), rotation.pairs(), values);
  }
}

void Attention::remember(size_t layer, size_t kv_head, size_t position,
                         const float* projected) const {
  const size_t page = position / kPage;
  const size_t offset = position % kPage * kernels_.cache_element_bytes;
  const float* key = projected + (heads_ + kv_head) * head_size_;
  kernels_.store_in_cache(key, head_size_, kPage, cache_.keys(layer, kv_head, page) + offset);
  kernels_.store_in_cache(key + kv_heads_ * head_size_, head_size_, 1,
                          cache_.values(layer, kv_head, page) + offset * cache_.value_columns());
}

void Attention::attend(size_t layer, size_t kv_head, Batch tile, const float* projected,
                       float* mixed, Scratch& scratch) const {
  const size_t window = geometry_.layer_plans[layer].window;
  const auto first_seen_by = [&](size_t position) {
    return window != 0 && position >= window ? position + 1 - window : 0;
  };
  const size_t sharing = heads_ / kv_heads_;
  const size_t rows = tile.tokens * sharing;
  const size_t end = tile.first_position + tile.tokens;
  // Scores cover whole pages, from `origin` on.
  const size_t origin = first_seen_by(tile.first_position) / kPage * kPage;
  const size_t stride = base::round_up(end, kPage) - origin;
  const size_t columns = cache_.value_columns();
  float* scores = scratch.scores.data();

  for (size_t token = 0; token < tile.tokens; ++token) {
    std::copy_n(projected + token * projected_width() + kv_head * sharing * head_size_,
                sharing * head_size_, &scratch.queries[token * sharing * head_size_]);
  }
  std::fill_n(scores, rows * stride, 0.F);
  for (size_t first = origin; first < end; first += kPage) {
    kernels_.multiply_cache({scratch.queries.data(), head_size_, rows,
                             cache_.keys(layer, kv_head, first / kPage), head_size_, kPage,
                             scores + (first - origin), stride});
  }

  for (size_t row = 0; row < rows; ++row) {
    const size_t position = tile.first_position + row / sharing;
    float* row_start = scores + row * stride;
    float* seen = row_start + (first_seen_by(position) - origin);
    float* unseen = row_start + (position + 1 - origin);
    std::fill(row_start, seen, 0.F);
    kernels_.softmax(static_cast<float>(geometry_.score_scale), unseen - seen, seen);
    std::fill(unseen, row_start + (end - origin), 0.F);
  }

  std::fill_n(scratch.sums.data(), rows * columns, 0.F);
  for (size_t first = origin; first < end; first += kPage) {
    kernels_.multiply_cache({scores + (first - origin), stride, rows,
                             cache_.values(layer, kv_head, first / kPage),
                             std::min(kPage, end - first), columns, scratch.sums.data(), columns});
  }
  for (size_t row = 0; row < rows; ++row) {
    const size_t head = kv_head * sharing + row % sharing;
    std::copy_n(&scratch.sums[row * columns], head_size_,
                mixed + (row / sharing * heads_ + head) * head_size_);
  }
}

}  // namespace npuforge::llm
