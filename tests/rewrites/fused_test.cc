// Activations, normalisations and attention, in their spellings and in near misses.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

#include "literal_graph.h"

namespace npuforge::test {
namespace {

using enum ir::Function;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::Not;

/// How a pattern is made to differ from the real one.
enum class Flaw : uint8_t { kNone, kConstant, kSecondReader, kOtherOperand };

/// Spells patterns in random ways, with one flaw.
class Speller : public LiteralGraph {
 public:
  Speller(Random& random, Flaw flaw) : LiteralGraph(random), random_(random), flaw_(flaw) {}

  /// Expects the same results, and gives the simplified Graph.
  ir::Graph check(Id result) {
    outputs_.push_back(result);
    const ir::Graph before = finish(outputs_);
    ir::Graph after = simplified(before);
    expect_same_results(before, after, random_);
    return after;
  }

  Id gelu(Id x) {
    const Id erf = apply(kErf, {scaled(other(x), std::sqrt(0.5F))});
    return gated(x, plus(watched(erf), scalar(1)), wrong(0.5F));
  }

  Id gelu_by_tanh(Id x) {
    const Id cube = coin() ? apply(kPower, {other(x), scalar(3)}) : times(x, times(x, other(x)));
    const Id inner = scaled(plus(x, scaled(cube, wrong(0.044715F))), 0.7978846F);
    return gated(x, watched(plus(apply(kTanh, {inner}), scalar(1))), 0.5F);
  }

  Id swish(Id x) {
    const Id argument = flaw_ == Flaw::kConstant ? scaled(x, 1.702F) : other(x);
    return times(x, watched(apply(kLogistic, {argument})));
  }

  Id hard_swish(Id x) {
    if (coin()) return gated(x, watched(clamp(plus(other(x), scalar(wrong(3))), 0, 6)), 1.0F / 6);
    const Id line = plus(watched(scaled(other(x), wrong(1.0F / 6))), scalar(0.5F));
    return times(x, coin() ? clamp(line, 0, 1)
                           : apply(kMaximum, {apply(kMinimum, {line, scalar(1)}), scalar(0)}));
  }

  Id normalization(Id x, int32_t axis, bool centered) {
    const auto mean = [&](Id id, int32_t along) { return apply(ir::Mean{{along}, true}, {id}); };
    const auto centre = [&] { return centered ? apply(kSubtract, {x, mean(x, axis)}) : x; };
    const Id value = centre();
    const Id squared = other(coin() ? value : centre());
    const Id square = coin() ? times(squared, squared) : apply(kPower, {squared, scalar(2)});
    const Id variance = watched(mean(square, flaw_ == Flaw::kConstant ? axis - 1 : axis));
    const Id sum = plus(variance, scalar(0.1F));
    ir::Shape row(shape(x).size() - axis, 1);
    row[0] = shape(x)[axis];
    if (centered && coin()) {
      const Id factor = times(apply(kRsqrt, {sum}), random_constant(row));
      return plus(times(x, factor),
                  apply(kSubtract, {random_constant(row), times(mean(x, axis), factor)}));
    }
    const Id normal = coin() ? apply(kDivide, {value, apply(kSqrt, {sum})})
                             : times(value, coin() ? apply(kRsqrt, {sum})
                                                   : apply(kReciprocal, {apply(kSqrt, {sum})}));
    return plus(times(normal, random_constant(row)), random_constant(row));
  }

  Id attention() {
    const int32_t batch = random_.between(1, 2);
    const int32_t heads = random_.between(1, 3);
    const int32_t tokens = random_.between(2, 5);
    const int32_t depth = random_.between(2, 4);
    const bool joined = coin();
    const int32_t rows = joined ? tokens : random_.between(2, 4);
    const ir::Shape parts{batch, tokens, 3, heads, depth};
    const Id all =
        transpose(reshape(input({batch, tokens, 3 * heads * depth}), parts), {2, 0, 3, 1, 4});
    const auto operand = [&](int32_t part, int32_t count) {
      if (joined) return reshape(slice(all, 0, part, 1), {batch, heads, count, depth});
      return transpose(reshape(input({batch, count, heads * depth}), {batch, count, heads, depth}),
                       {0, 2, 1, 3});
    };
    const auto maybe_scaled = [&](Id id) { return coin() ? scaled(id, 0.6F) : id; };
    const Id queries = maybe_scaled(operand(0, rows));
    const Id keys = maybe_scaled(transpose(operand(1, tokens), {0, 1, 3, 2}));
    Id scores = maybe_scaled(product(queries, keys));
    const bool guarded = coin();
    for (int masks = random_.between(0, 3); masks > 0; --masks)
      scores = masked(scores, guarded ? -HUGE_VALF : -3e38F);
    if (flaw_ == Flaw::kConstant) scores = apply(kSelect, {flags({tokens}), scalar(-2), scores});
    Id weights =
        flaw_ == Flaw::kOtherOperand
            ? transpose(apply(ir::Softmax{}, {transpose(scores, {0, 1, 3, 2})}), {0, 1, 3, 2})
            : watched(apply(ir::Softmax{}, {scores}));
    if (guarded) {
      const ir::Tensor flag{.type = ElementType::kBool};
      const Id is_nan = apply(kLogicalNot, {apply(kEqual, {weights, weights}, flag)}, flag);
      weights = apply(kSelect, {is_nan, scalar(0), weights});
    }
    return reshape(transpose(product(weights, operand(2, tokens)), {0, 2, 1, 3}),
                   {batch, rows, heads * depth});
  }

 private:
  bool coin() { return random_.chance(0.5); }
  float wrong(float value) const { return flaw_ == Flaw::kConstant ? value * 1.001F : value; }
  Id other(Id id) { return flaw_ == Flaw::kOtherOperand ? input(shape(id)) : id; }
  Id watched(Id id) { return flaw_ == Flaw::kSecondReader ? outputs_.emplace_back(id) : id; }
  Id flags(ir::Shape shape) { return input(std::move(shape), {.type = ElementType::kBool}); }

  Id plus(Id first, Id second) { return coin() ? add(first, second) : add(second, first); }
  Id times(Id first, Id second) {
    return coin() ? multiply(first, second) : multiply(second, first);
  }
  Id scaled(Id id, float factor) {
    return coin() ? times(id, scalar(factor)) : apply(kDivide, {id, scalar(1 / factor)});
  }

  Id gated(Id x, Id gate, float factor) {
    if (coin()) return scaled(times(x, gate), factor);
    return coin() ? times(scaled(x, factor), gate) : times(x, scaled(gate, factor));
  }

  /// Scores are replaced at most once, since two such masks add up to minus infinity.
  Id masked(Id scores, float lowest) {
    ir::Shape mask = shape(scores);
    for (int32_t& size : mask) size = coin() ? 1 : size;
    mask.erase(mask.begin(), mask.begin() + random_.between(0, 2));
    if (std::exchange(is_masked_, true) || coin()) return plus(scores, input(mask));
    return coin() ? apply(kSelect, {flags(mask), scalar(lowest), scores})
                  : apply(kSelect, {flags(mask), scores, scalar(lowest)});
  }

  Random& random_;
  Flaw flaw_;
  std::vector<Id> outputs_;
  bool is_masked_ = false;
};

void for_each_flaw(const std::function<void(Speller&, bool, Random&)>& property) {
  for_all_seeds(100, [&](Random& random) {
    for (const Flaw flaw :
         {Flaw::kNone, Flaw::kConstant, Flaw::kSecondReader, Flaw::kOtherOperand}) {
      SCOPED_TRACE(static_cast<int>(flaw));
      Speller speller(random, flaw);
      property(speller, flaw == Flaw::kNone, random);
    }
  });
}

void expect_only_if(bool is_sound, const ir::Graph& graph, const std::string& name) {
  if (is_sound) {
    EXPECT_THAT(operations(graph), ElementsAre(name)) << listing(graph);
  } else {
    EXPECT_THAT(operations(graph), Not(Contains(name))) << listing(graph);
  }
}

TEST(Fused, Activations) {
  const std::pair<std::string, Id (Speller::*)(Id)> spellings[] = {
      {"GELU", &Speller::gelu},
      {"GELU_BY_TANH", &Speller::gelu_by_tanh},
      {"SWISH", &Speller::swish},
      {"HARD_SWISH", &Speller::hard_swish}};
  for (const auto& spelling : spellings) {
    for_each_flaw([&](Speller& speller, bool is_sound, Random& /*random*/) {
      const Id result = (speller.*spelling.second)(speller.input({3, 8}));
      expect_only_if(is_sound, speller.check(result), spelling.first);
    });
  }
}

TEST(Fused, Normalizations) {
  for_each_flaw([](Speller& speller, bool is_sound, Random& random) {
    const Id result = speller.normalization(speller.input({2, 6, 6}), 2, random.chance(0.5));
    expect_only_if(is_sound, speller.check(result), "LAYER_NORMALIZATION");
  });
}

TEST(Fused, ANormalizationOverTheChannelsOfAnImage) {
  Random random(1);
  Speller speller(random, Flaw::kNone);
  const Id image = speller.convolve(speller.input({1, 3, 4, 5}), {6});
  const ir::Graph graph = speller.check(speller.normalization(image, 1, true));
  EXPECT_THAT(operations(graph),
              ElementsAre("TRANSPOSE", "CONVOLUTION", "LAYER_NORMALIZATION", "TRANSPOSE"));
  EXPECT_EQ(graph.operators[2].name, "/layer/LayerNormalization");
  EXPECT_EQ(graph.operators[2].source_type, "LayerNormalization");
}

TEST(Fused, Attention) {
  for_each_flaw([](Speller& speller, bool is_sound, Random& /*random*/) {
    const ir::Graph graph = speller.check(speller.attention());
    const std::vector<std::string> names = operations(graph);
    EXPECT_EQ(std::ranges::count(names, "ATTENTION"), is_sound ? 1 : 0) << listing(graph);
    if (!is_sound) return;
    EXPECT_THAT(names, ::testing::Each(::testing::AnyOf("ATTENTION", "SLICE", "ADD", "SELECT")))
        << listing(graph);
    for (const ir::Operator& op : graph.operators) {
      if (!std::holds_alternative<ir::Slice>(op.operation)) continue;
      EXPECT_EQ(graph.tensors[op.outputs[0]].shape.size(), 3) << listing(graph);
    }
  });
}

}  // namespace
}  // namespace npuforge::test
