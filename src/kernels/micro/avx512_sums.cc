// The table of micro_kernels.h for AVX-512. What memory bounds is left to AVX2's loops.
#include "kernels/micro/avx512.h"
// Second, since the first silences warnings about the intrinsics' own header.
#include "kernels/micro/avx2.h"
#include "kernels/micro/pieces.h"

namespace npuforge::kernels {
namespace {

using Ints = Avx512::Ints;
using Pairs = Avx512::Pairs;

constexpr size_t kVectorLanes = 2 * kLanes;
static_assert(kVectorLanes == kPanelColumns);
constexpr __mmask16 kBothGroups = 0xFFFF;
constexpr __mmask16 kFirstGroup = 0x00FF;

Pairs pairs_of(__m512i vector) { return reinterpret_cast<Pairs>(vector); }
__m512i raw(Pairs pairs) { return reinterpret_cast<__m512i>(pairs); }
Pairs load(const void* from) { return pairs_of(_mm512_loadu_si512(from)); }
Pairs load(const void* from, __mmask16 lanes) {
  return pairs_of(_mm512_maskz_loadu_epi32(lanes, from));
}
Pairs broadcast(const void* from) {
  int32_t value = 0;
  __builtin_memcpy(&value, from, sizeof value);
  return pairs_of(_mm512_set1_epi32(value));
}

void interleave(ByteRows first, ByteRows second, Extent extent, Decoding decoding, int16_t* pairs,
                size_t stride) {
  if (extent.columns < kVectorLanes)
    return avx2::interleave(first, second, extent, decoding, pairs, stride);
  constexpr __mmask64 kSecondOfPair = 0x4444444444444444;
  // Byte i of a quarter goes to the low byte of both values of lane i; -1 clears a byte.
  const Ints lanes{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  const __m512i spread = Avx512::raw(lanes * 0x00010001 + 0xFF00FF00);
  const __m512i flip = _mm512_set1_epi16(decoding.flip);
  const __m512i offset = _mm512_set1_epi16(decoding.offset);
  for_each_piece_of<kVectorLanes>(extent, [=]<size_t>(size_t row, size_t column) {
    const auto in_each_quarter = [&](ByteRows bytes) {
      return _mm512_broadcast_i32x4(_mm_loadu_si128(
          reinterpret_cast<const __m128i*>(bytes.data + row * bytes.stride + column)));
    };
    const __m512i both =
        _mm512_mask_shuffle_epi8(_mm512_shuffle_epi8(in_each_quarter(first), spread), kSecondOfPair,
                                 in_each_quarter(second), spread);
    _mm512_storeu_si512(pairs + row * stride + 2 * column, _mm512_sub_epi16(both ^ flip, offset));
  });
}

/// `last_lanes` are those of the tile's last panel.
template <size_t kRows, size_t kPanels>
[[gnu::noinline]] void multiply_tile(const MatrixProduct& product, size_t row, size_t column,
                                     __mmask16 last_lanes) {
  const auto lanes_of = [&](size_t panel) {
    return panel + 1 < kPanels ? kBothGroups : last_lanes;
  };
  Pairs sums[kRows][kPanels];
  if (product.row_biases) {
#pragma GCC unroll 24
    for (size_t i = 0; i < kRows * kPanels; ++i)
      sums[i / kPanels][i % kPanels] = broadcast(product.row_biases + row + i / kPanels);
  } else {
#pragma GCC unroll 24
    for (size_t i = 0; i < kRows * kPanels; ++i) {
      sums[i / kPanels][i % kPanels] =
          load(product.column_biases + column + i % kPanels * kPanelColumns, lanes_of(i % kPanels));
    }
  }

  const size_t stride = product.left_stride;
  const size_t panel_size = 2 * kPanelColumns * product.depth_pairs;
  const int16_t* left = product.left + row * stride;
  const int16_t* right = product.right + 2 * column * product.depth_pairs;
  for (const int16_t* const end = right + panel_size; right != end;
       left += 2, right += 2 * kPanelColumns) {
    Pairs panels[kPanels];
#pragma GCC unroll 4
    for (size_t p = 0; p < kPanels; ++p) panels[p] = load(right + p * panel_size);
#pragma GCC unroll 12
    for (size_t r = 0; r < kRows; ++r) {
      const Pairs pair = broadcast(left + r * stride);
#pragma GCC unroll 4
      for (size_t p = 0; p < kPanels; ++p) Avx512::add_products(sums[r][p], pair, panels[p]);
    }
  }

  const size_t sums_stride = product.sums_stride;
  int32_t* to = product.sums + row * sums_stride + column;
#pragma GCC unroll 12
  for (size_t r = 0; r < kRows; ++r, to += sums_stride) {
#pragma GCC unroll 4
    for (size_t p = 0; p < kPanels; ++p)
      _mm512_mask_storeu_epi32(to + p * kPanelColumns, lanes_of(p), raw(sums[r][p]));
  }
}

/// A sum can take a product every fourth cycle and two start in each, so a tile needs eight sums.
template <size_t kPanels>
void multiply_panels(const MatrixProduct& product, size_t column, __mmask16 last_lanes) {
  const size_t rows = product.extent.rows;
  size_t row = 0;
  if constexpr (kPanels == 1) {
    for (; row + 2 * kTileRows <= rows; row += 2 * kTileRows)
      multiply_tile<2 * kTileRows, kPanels>(product, row, column, last_lanes);
  }
  for (; row + kTileRows <= rows; row += kTileRows)
    multiply_tile<kTileRows, kPanels>(product, row, column, last_lanes);
  static constexpr void (*kByRows[kTileRows])(const MatrixProduct&, size_t, size_t, __mmask16) = {
      nullptr,
      multiply_tile<1, kPanels>,
      multiply_tile<2, kPanels>,
      multiply_tile<3, kPanels>,
      multiply_tile<4, kPanels>,
      multiply_tile<5, kPanels>};
  if (row < rows) kByRows[rows - row](product, row, column, last_lanes);
}

void multiply(const MatrixProduct& product) {
  const size_t groups = (product.extent.columns + kLanes - 1) / kLanes;
  const __mmask16 last_lanes = groups % 2 == 0 ? kBothGroups : kFirstGroup;
  size_t column = 0;
  // A lone panel needs a load for every product, so none is left over.
  size_t panels = (groups + 1) / 2;
  for (; panels > 4; panels -= 3, column += 3 * kPanelColumns)
    multiply_panels<3>(product, column, kBothGroups);
  if (panels == 4) multiply_panels<4>(product, column, last_lanes);
  if (panels == 3) multiply_panels<3>(product, column, last_lanes);
  if (panels == 2) multiply_panels<2>(product, column, last_lanes);
  if (panels == 1) multiply_panels<1>(product, column, last_lanes);
}

/// Two groups to a vector: those of `twin_stencil`, or neighbours that share their weights.
/// `kTerms` of 0 stands for any number; up to six stay in registers.
template <size_t kTerms, bool kTwins>
void paired_stencil(const Stencil& shared_job) {
  const Stencil job = shared_job;  // vector stores may alias anything that is not local
  const size_t terms = kTerms != 0 ? kTerms : job.terms;
  const auto weights_of = [&](size_t term) {
    if (!kTwins) return broadcast(job.weights + 2 * term);
    const int16_t* first = job.weights + 2 * kLanes * term;
    return pairs_of(_mm512_inserti64x4(_mm512_castsi256_si512(avx2::load(first)),
                                       avx2::load(first + 2 * kLanes * terms), 1));
  };
  const Pairs biases = kTwins ? load(job.biases) : broadcast(job.biases);
  Pairs weights[kTerms + 1];
  size_t offsets[kTerms + 1];
#pragma GCC unroll 6
  for (size_t term = 0; term != kTerms; ++term) {
    weights[term] = weights_of(term);
    offsets[term] = job.offsets[term];
  }

  const auto sum = [&](const int16_t* source, __mmask16 lanes, int32_t* to) {
    Pairs sums = biases;
#pragma GCC unroll 6
    for (size_t term = 0; term < terms; ++term) {
      Avx512::add_products(sums, kTerms != 0 ? weights[term] : weights_of(term),
                           load(source + (kTerms != 0 ? offsets[term] : job.offsets[term]), lanes));
    }
    _mm512_mask_storeu_epi32(to, lanes, raw(sums));
  };
  constexpr size_t kSteps = kTwins ? 1 : 2;
  for (size_t row = 0; row < job.extent.rows; ++row) {
    const int16_t* source = job.source + row * job.source_stride;
    int32_t* sums = job.sums + row * job.sums_stride;
    size_t left = job.extent.columns;
    for (; left >= kSteps; left -= kSteps) {
      sum(source, kBothGroups, sums);
      source += kSteps * job.source_step;
      sums += kSteps * job.sums_step;
    }
    if (left != 0) sum(source, kFirstGroup, sums);
  }
}

template <bool kTwins>
void paired_stencil(const Stencil& job) {
  static constexpr void (*kByTerms[])(const Stencil&) = {
      paired_stencil<0, kTwins>, paired_stencil<1, kTwins>, paired_stencil<2, kTwins>,
      paired_stencil<3, kTwins>, paired_stencil<4, kTwins>, paired_stencil<5, kTwins>,
      paired_stencil<6, kTwins>};
  kByTerms[job.terms <= 6 ? job.terms : 0](job);
}

void stencil(const Stencil& job) {
  const bool pairs_up = !job.per_lane && job.extent.columns > 1 && job.source_step == 2 * kLanes &&
                        job.sums_step == kLanes;
  pairs_up ? paired_stencil<false>(job) : avx2::stencil(job);
}

/// One lane of a ScaleGroup, in all lanes.
template <ScaleForm kForm>
class Scale {
 public:
  Scale(const ScaleGroup& group, size_t lane)
      : addend_(_mm512_set1_epi64(group.addends[lane % 2][lane / 2])),
        multiplier_(_mm512_set1_epi32(group.multipliers[lane])),
        shift_(_mm512_set1_epi32(group.shifts[lane])),
        sign_mask_(_mm512_set1_epi64(static_cast<uint32_t>(group.sign_masks[lane]))),
        wrap_shift_(_mm512_set1_epi32(group.wrap_shifts[lane])),
        limit_(_mm512_set1_epi32(group.limits[lane])),
        raise_(_mm512_set1_epi32(group.raises[lane])) {}

  [[gnu::always_inline]] Ints operator()(const int32_t* sums) const {
    __m512i values = _mm512_loadu_si512(sums);
    if constexpr (kForm == ScaleForm::kGeneral) {
      values = _mm512_min_epi32(_mm512_sllv_epi32(values, wrap_shift_), limit_);
      values = _mm512_sllv_epi32(_mm512_max_epi32(values, ~limit_), raise_);
    }
    const __m512i even = product(values);
    const __m512i odd = product(_mm512_srli_epi64(values, 32));
    const __m512i high_words = _mm512_mask_shuffle_epi32(odd, 0x5555, even, _MM_PERM_CDAB);
    return reinterpret_cast<Ints>(_mm512_srav_epi32(high_words, shift_));
  }

 private:
  /// Of the even lanes.
  __m512i product(__m512i values) const {
    const __m512i sum = _mm512_add_epi64(_mm512_mul_epi32(values, multiplier_), addend_);
    return kForm == ScaleForm::kProduct ? sum : _mm512_sub_epi64(sum, values & sign_mask_);
  }

  __m512i addend_, multiplier_, shift_, sign_mask_, wrap_shift_, limit_, raise_;
};

template <ScaleForm kForm>
void requantize_rows(const Requantization& requantization, const SumBlock& shared_block) {
  const SumBlock block = shared_block;  // byte stores may alias anything that is not local
  const Avx512::Encoder encode(
      {requantization.offset, requantization.range, requantization.lowest});
  const ScaleGroup* const groups = requantization.scales;
  const bool by_row = requantization.axis == ScaleAxis::kRow;
  Scale<kForm> scale(groups[0], 0);
  for (size_t row = 0; row < block.extent.rows; ++row) {
    const size_t channel = block.first_channel + row;
    if (by_row) scale = {groups[channel / kLanes], channel % kLanes};
    const int32_t* sums = block.sums + row * block.sums_stride;
    uint8_t* output = block.output + (block.output_offsets ? block.output_offsets[row]
                                                           : row * block.output_stride);
    size_t left = block.extent.columns;
    for (; left >= 64; left -= 64, sums += 64, output += 64) {
      _mm512_storeu_si512(output, Avx512::raw(encode(scale(sums), scale(sums + 16),
                                                     scale(sums + 32), scale(sums + 48))));
    }
    if (left == 0) continue;
    const Ints a = scale(sums);
    const Ints b = left > 16 ? scale(sums + 16) : a;
    const Ints c = left > 32 ? scale(sums + 32) : a;
    Avx512::store_part(output, encode(a, b, c, left > 48 ? scale(sums + 48) : a), 0, left);
  }
}

void requantize(const Requantization& requantization, const SumBlock& block) {
  if (requantization.axis == ScaleAxis::kColumn) return avx2::requantize(requantization, block);
  using enum ScaleForm;
  static constexpr void (*kLoops[])(const Requantization&, const SumBlock&) = {
      requantize_rows<kProduct>, requantize_rows<kSignedProduct>, requantize_rows<kGeneral>};
  kLoops[static_cast<size_t>(requantization.form)](requantization, block);
}

}  // namespace

const MicroKernels kAvx512MicroKernels{avx2::widen,    interleave, multiply,
                                       avx2::dot,      stencil,    paired_stencil<true>,
                                       avx2::add_rows, requantize};

}  // namespace npuforge::kernels
