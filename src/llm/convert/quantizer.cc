#include "llm/convert/quantizer.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "numeric/float16.h"

namespace npuforge::llm {
namespace {

/// Four lanes, which every processor has.
using Lanes = float __attribute__((vector_size(16)));
constexpr int kLanes = sizeof(Lanes) / sizeof(float);
using Values = std::array<Lanes, kGroupSize / kLanes>;

Values lanes_of(GroupValues values) {
  Values lanes;
  std::memcpy(lanes.data(), values.data(), sizeof lanes);
  return lanes;
}

float sum_of(Lanes lanes) { return (lanes[0] + lanes[1]) + (lanes[2] + lanes[3]); }

float as_bfloat(float value) { return numeric::from_bfloat16(numeric::to_bfloat16(value)); }

/// The values that codes stand for.
struct Grid {
  float scale = 0;
  float minimum = 0;
};

/// One group, and the codes that it may use.
class Search {
 public:
  Search(GroupValues weights, GroupValues importance, int lowest, int highest)
      : weights_(lanes_of(weights)),
        importance_(lanes_of(importance)),
        lowest_(Lanes{} + static_cast<float>(lowest)),
        highest_(Lanes{} + static_cast<float>(highest)) {}

  /// Rounds the grid to what a tile holds, and keeps it if it is the best so far.
  void consider(Grid grid) {
    grid = {as_bfloat(grid.scale), as_bfloat(grid.minimum)};
    const Values codes = codes_on(grid);
    Lanes errors{};
    for (size_t i = 0; i < codes.size(); ++i) {
      const Lanes difference = grid.scale * codes[i] + grid.minimum - weights_[i];
      errors += importance_[i] * difference * difference;
    }
    const float error = sum_of(errors);
    if (has_best_ && !(error < least_error_ && spans_range(codes))) return;
    has_best_ = true;
    least_error_ = error;
    best_ = grid;
  }

  /// The scale that suits the codes of `grid` best, by least squares.
  Grid fit_scale(Grid grid) const {
    const Sums sums = sums_on(grid);
    return sums.qq > 0 ? Grid{sums.qx / sums.qq} : grid;
  }

  /// The same with a minimum, which makes up for the rounding of the scale.
  Grid fit_scale_and_minimum(Grid grid) const {
    const Sums sums = sums_on(grid);
    const float spread = sums.one * sums.qq - sums.q * sums.q;
    if (!(spread > 0)) return grid;
    const float scale = as_bfloat((sums.one * sums.qx - sums.q * sums.x) / spread);
    return scale > 0 ? Grid{scale, (sums.x - scale * sums.q) / sums.one} : grid;
  }

  Grid best() const { return best_; }

  Group group() const {
    Group group{best_.scale, best_.minimum};
    const Values codes = codes_on(best_);
    for (int i = 0; i < kGroupSize; ++i)
      group.codes[i] = static_cast<int8_t>(codes[i / kLanes][i % kLanes]);
    return group;
  }

 private:
  /// Of importance times the products named: q is a code and x a weight.
  struct Sums {
    float one, q, x, qq, qx;
  };

  Values codes_on(Grid grid) const {
    // Beside this number a float's last bit is worth 1, so adding it rounds.
    constexpr float kRounder = 0x1.8p23F;
    const float inverse = std::isnormal(grid.scale) ? 1 / grid.scale : 0;
    Values codes;
    for (size_t i = 0; i < codes.size(); ++i) {
      Lanes code = (weights_[i] - grid.minimum) * inverse;
      code = code > lowest_ ? code : lowest_;
      code = code < highest_ ? code : highest_;
      codes[i] = code + kRounder - kRounder;
    }
    return codes;
  }

  /// Readers tell a tile's order by this, so it is worth a little error. Signed codes have their
  /// largest magnitude at the lower end.
  bool spans_range(const Values& codes) const {
    const auto reaches = [&](Lanes end) {
      auto found = codes[0] == end;
      for (const Lanes& code : codes) found |= code == end;
      return (found[0] | found[1] | found[2] | found[3]) != 0;
    };
    return reaches(lowest_) && (lowest_[0] < 0 || reaches(highest_));
  }

  Sums sums_on(Grid grid) const {
    const Values codes = codes_on(grid);
    Lanes one{}, q{}, x{}, qq{}, qx{};
    for (size_t i = 0; i < codes.size(); ++i) {
      const Lanes weighted = importance_[i] * codes[i];
      one += importance_[i];
      q += weighted;
      x += importance_[i] * weights_[i];
      qq += weighted * codes[i];
      qx += weighted * weights_[i];
    }
    return {sum_of(one), sum_of(q), sum_of(x), sum_of(qq), sum_of(qx)};
  }

  Values weights_;
  Values importance_;
  Lanes lowest_;
  Lanes highest_;
  bool has_best_ = false;
  float least_error_ = 0;
  Grid best_;
};

/// The largest weight goes to the code -8, which has no positive twin, or near it.
Group quantize_signed(GroupValues weights, GroupValues importance, float extreme) {
  // Least squares alone clips large weights, which costs a model more than their share of the
  // error.
  float mean_square = 0;
  for (const float weight : weights) mean_square += weight * weight / kGroupSize;
  std::array<float, kGroupSize> stress{};
  for (int i = 0; i < kGroupSize; ++i)
    stress[i] = importance[i] * std::sqrt(mean_square + weights[i] * weights[i]);

  Search search(weights, stress, -8, 7);
  search.consider({extreme / -8});
  for (const float steps : {7.55F, 7.7F, 7.85F, 8.0F, 8.15F, 8.3F, 8.5F, 8.75F, 9.0F}) {
    search.consider(search.fit_scale({extreme / -steps}));
  }
  return search.group();
}

Group quantize_offset(GroupValues weights, GroupValues importance, float low, float high) {
  Search search(weights, importance, 0, 15);
  const float step = (high - low) / 15;
  search.consider({step, low});
  // How many steps each end of the grid lies inside the weights' range.
  for (const float below : {-0.3F, 0.1F, 0.5F}) {
    for (const float above : {-0.3F, 0.1F, 0.5F}) {
      search.consider(
          search.fit_scale_and_minimum({step * (15 - below - above) / 15, low + below * step}));
    }
  }
  search.consider(search.fit_scale_and_minimum(search.best()));
  return search.group();
}

}  // namespace

Group quantize(TileFormat format, GroupValues weights, GroupValues importance) {
  float low = weights[0];
  float high = low;
  for (const float weight : weights) {
    low = std::min(low, weight);
    high = std::max(high, weight);
  }
  if (low == 0 && high == 0) return {};
  if (format == TileFormat::kQ4Offset) return quantize_offset(weights, importance, low, high);
  const float extreme = -low > high ? low : high;
  if (format == TileFormat::kQ4Signed) return quantize_signed(weights, importance, extreme);
  Search search(weights, importance, -127, 127);
  search.consider({std::abs(extreme) / 127});
  return search.group();
}

std::optional<TileFormat> format_like(const gguf::BlockType& type) {
  if (type.name == "Q4_0") return TileFormat::kQ4Signed;
  if (type.name == "Q4_1") return TileFormat::kQ4Offset;
  if (type.name == "Q8_0") return TileFormat::kQ8;
  return std::nullopt;
}

bool can_keep_codes(const gguf::BlockType& type, TileFormat format) {
  return format_like(type) == format || format_like(type) == TileFormat::kQ4Signed;
}

Group keep_codes(const gguf::BlockType& type, const uint8_t* block, TileFormat format) {
  const TileFormat own = format_like(type).value();
  const gguf::LinearBlock linear = own == TileFormat::kQ4Signed   ? gguf::unpack_q4_0(block)
                                   : own == TileFormat::kQ4Offset ? gguf::unpack_q4_1(block)
                                                                  : gguf::unpack_q8_0(block);
  Group group{as_bfloat(linear.scale), as_bfloat(linear.minimum)};
  std::ranges::copy(linear.codes, group.codes.begin());
  if (own == TileFormat::kQ4Signed && format == TileFormat::kQ4Offset) {
    group.minimum = -8 * group.scale;
    for (int8_t& code : group.codes) code = static_cast<int8_t>(code + 8);
  }
  return group;
}

}  // namespace npuforge::llm
