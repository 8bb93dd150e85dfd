#include "llm/model/attention.h"

#include <cmath>
#include <numeric>

#include "tiny_packs.h"

namespace npuforge::llm {
namespace {

/// One head of one token, by the definition.
std::vector<double> plain_attention(const Geometry& geometry, const std::vector<float>& projected,
                                    int64_t position, int64_t head) {
  const int64_t size = geometry.head_size;
  const int64_t width = (geometry.heads + 2 * geometry.kv_heads) * size;
  const int64_t window = geometry.layer_plans[0].window;
  const float* query = &projected[position * width + head * size];
  std::vector<double> sums(size);
  double total = 0;
  for (int64_t seen = 0; seen <= position; ++seen) {
    if (window != 0 && position - seen >= window) continue;
    const int64_t kv_head = head / (geometry.heads / geometry.kv_heads);
    const float* key = &projected[seen * width + (geometry.heads + kv_head) * size];
    const float* value = key + geometry.kv_heads * size;
    const double weight =
        std::exp(geometry.score_scale * std::inner_product(query, query + size, key, 0.0));
    total += weight;
    for (int64_t i = 0; i < size; ++i) sums[i] += weight * value[i];
  }
  for (double& sum : sums) sum /= total;
  return sums;
}

TEST(Attention, FollowsItsDefinitionAcrossPagesAndWindows) {
  test::for_all_seeds(30, [](test::Random& random) {
    Geometry geometry;
    geometry.kv_heads = random.between(1, 2);
    geometry.heads = geometry.kv_heads * random.between(1, 3);
    geometry.head_size = random.one_of({8, 20, 64, 80});
    geometry.score_scale = 0.5;
    geometry.layer_plans = {{.window = random.one_of({0, 0, 1, 8, 64, 100})}};
    const bool precise = random.chance(0.5);
    const kernels::LanguageKernels& table =
        precise ? kernels::kPreciseLanguageKernels : kernels::default_language_kernels();
    base::ThreadPool pool(random.between(1, 2));
    Cache cache(geometry, table.cache_element_bytes);
    Attention attention(geometry, table, pool, cache);

    const size_t tokens = random.between(1, 200);
    const size_t width = attention.projected_width();
    const size_t mixed_width = geometry.heads * geometry.head_size;
    std::vector<float> projected = test::random_floats(random, tokens * width);
    std::vector<float> mixed(tokens * mixed_width);
    cache.reserve(tokens);
    for (size_t first = 0; first < tokens;) {
      const size_t count = std::min<size_t>(tokens - first, random.one_of({1, 7, 30, 128}));
      attention.run(0, {}, {}, {first, count}, &projected[first * width],
                    &mixed[first * mixed_width]);
      first += count;
    }

    const float* actual = mixed.data();
    for (int64_t position = 0; position < static_cast<int64_t>(tokens); ++position) {
      for (int64_t head = 0; head < geometry.heads; ++head) {
        for (const double expected : plain_attention(geometry, projected, position, head)) {
          ASSERT_NEAR(*actual++, expected, precise ? 1e-5 : 2e-3) << position;
        }
      }
    }
  });
}

}  // namespace
}  // namespace npuforge::llm
