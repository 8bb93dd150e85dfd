#include "kernels/micro/avx2_float.h"

#include "kernels/micro/float_loops.h"
#include "kernels/micro/pieces.h"

namespace npuforge::kernels {
namespace avx2 {
namespace {

/// A tile holds 12 sums, enough to cover the latency of two multiply-add units.
struct Math {
  using Vector = float __attribute__((vector_size(32)));
  static constexpr size_t kRows = 6;
  static constexpr size_t kVectors = 2;

  template <bool kBfloat>
  static Vector widen(const uint16_t* from) {
    if (!kBfloat) return _mm256_cvtph_ps(load_16(from));
    return _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_cvtepu16_epi32(load_16(from)), 16));
  }
  static void add_product(Vector& sum, Vector a, Vector b) { sum = _mm256_fmadd_ps(a, b, sum); }
};

/// Several groups at once share each weight, and hide each other's latency.
template <size_t kGroups>
[[gnu::always_inline]] inline void stencil_groups(const FloatStencil& job, size_t first) {
  __m256 sums[kGroups];
#pragma GCC unroll 6
  for (size_t g = 0; g < kGroups; ++g) sums[g] = _mm256_setzero_ps();
  for (size_t term = 0; term < job.terms; ++term) {
    const __m256 weights = _mm256_loadu_ps(job.weights + term * kLanes);
    const float* source = job.source + first * job.source_step + job.offsets[term];
#pragma GCC unroll 6
    for (size_t g = 0; g < kGroups; ++g)
      sums[g] = _mm256_fmadd_ps(_mm256_loadu_ps(source + g * job.source_step), weights, sums[g]);
  }
#pragma GCC unroll 6
  for (size_t g = 0; g < kGroups; ++g)
    _mm256_storeu_ps(job.sums + (first + g) * job.sums_step, sums[g]);
}

}  // namespace

void widen_halves(ByteRows halves, Extent extent, float* values, size_t stride) {
  for_each_piece(extent, [=]<size_t kSize>(size_t row, size_t column) {
    const uint8_t* from = halves.data + row * halves.stride + 2 * column;
    float* to = values + row * stride + column;
    if constexpr (kSize >= kLanes) {
#pragma GCC unroll 2
      for (size_t i = 0; i < kSize; i += kLanes)
        _mm256_storeu_ps(to + i, _mm256_cvtph_ps(load_16(from + 2 * i)));
    } else if constexpr (kSize == 4) {
      _mm_storeu_ps(to, _mm_cvtph_ps(_mm_loadu_si64(from)));
    } else {
      _mm_store_ss(to, _mm_cvtph_ps(_mm_loadu_si16(from)));
    }
  });
}

void narrow_to_halves(const float* values, size_t stride, size_t groups, uint8_t* halves) {
  for (; groups != 0; --groups, values += stride, halves += 2 * kLanes)
    store_16(halves, _mm256_cvtps_ph(_mm256_loadu_ps(values), _MM_FROUND_TO_NEAREST_INT));
}

void widen_to_sums(const uint8_t* bytes, size_t rows, int32_t* sums) {
#pragma GCC unroll 4
  for (size_t i = 0; i < rows * kPanelColumns; i += kLanes)
    store(sums + i, _mm256_cvtepi8_epi32(_mm_loadu_si64(bytes + i)));
}

void stencil_floats(const FloatStencil& job) {
  const FloatStencil local = job;  // vector stores may alias anything that is not local
  size_t group = 0;
  for (; group + 6 <= local.groups; group += 6) stencil_groups<6>(local, group);
  for (; group < local.groups; ++group) stencil_groups<1>(local, group);
}

/// One gather fetches both ends of an interval.
void interpolate(const Interpolation& function, size_t rows, float* values) {
  const Interpolation local = function;
  const auto reach = static_cast<float>(local.intervals);
  const auto* pairs = reinterpret_cast<const int*>(local.entries + local.intervals + 1);
  const auto clamp = [](__m256 value, float low, float high) {
    return _mm256_min_ps(_mm256_max_ps(value, _mm256_set1_ps(low)), _mm256_set1_ps(high));
  };
  for (size_t i = 0; i < rows * kPanelColumns; i += kLanes) {
    const __m256 value = clamp(_mm256_loadu_ps(values + i), -0x1p31F, 0x1p31F);
    const __m256 below = _mm256_cmp_ps(value, _mm256_set1_ps(local.middle), _CMP_LT_OQ);
    const auto of_side = [&](float Interpolation::Side::*member) {
      return _mm256_blendv_ps(_mm256_set1_ps(local.above.*member),
                              _mm256_set1_ps(local.below.*member), below);
    };
    const __m256 inside = clamp(value, local.below.end, local.above.end);
    const __m256 position =
        (inside - local.middle) * of_side(&Interpolation::Side::intervals_per_unit);
    const __m256 interval = clamp(_mm256_floor_ps(position), -reach, reach - 1);
    const __m256i ends = _mm256_i32gather_epi32(
        pairs, _mm256_add_epi32(_mm256_cvttps_epi32(interval), _mm256_castps_si256(below)), 2);
    const __m256 first = _mm256_cvtepi32_ps(_mm256_srai_epi32(_mm256_slli_epi32(ends, 16), 16));
    const __m256 second = _mm256_cvtepi32_ps(_mm256_srai_epi32(ends, 16));
    _mm256_storeu_ps(values + i, first + (second - first) * (position - interval) +
                                     (value - inside) * of_side(&Interpolation::Side::slope));
  }
}

}  // namespace avx2

const FloatKernels kAvx2FloatKernels{avx2::widen_halves,   avx2::narrow_to_halves,
                                     avx2::widen_to_sums,  FloatLoops<avx2::Math>::multiply,
                                     avx2::stencil_floats, FloatLoops<avx2::Math>::combine,
                                     avx2::interpolate,    avx2::rescale};

}  // namespace npuforge::kernels
