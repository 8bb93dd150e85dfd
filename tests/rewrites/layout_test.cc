// Transposes, reshapes, folding, and what the editor keeps.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "literal_graph.h"

namespace npuforge::test {
namespace {

using ir::Function;
using ::testing::ElementsAre;
using Form = ir::Convolution::Form;

/// Adds operators of every kind that the rewrites touch to whatever has been made before.
class RandomGraph {
 public:
  /// With `quantized`, most tensors are rounded to 8 bits, and the outputs to much coarser steps,
  /// so that they hide what the steps of a few layers add up to.
  RandomGraph(Random& random, bool quantized)
      : random_(random), graph_(random), quantized_(quantized) {
    made_ = {rounded(graph_.input({size(2), size(4), size(5), size(5)}))};
    for (int count = random.between(1, 24); count > 0; --count)
      made_.push_back(rounded(step(pick())));
  }

  ir::Graph finish() {
    std::vector outputs{made_.back()};
    while (random_.chance(0.4)) outputs.push_back(made_[index(made_.size())]);
    for (Id& id : outputs) id = quantized_ ? graph_.quantize(id, encoding(0.25F)) : id;
    return graph_.finish(outputs);
  }

 private:
  ir::Tensor encoding(float scale) {
    const ElementType type = random_.chance(0.9) ? ElementType::kInt8 : ElementType::kUint8;
    return {.type = type, .quantization = {{scale}, {numeric::lowest_8_bit(type) + 120}}};
  }

  Id rounded(Id id) {
    if (!quantized_ || random_.chance(0.25)) return id;
    return graph_.pair(id, encoding(random_.one_of({0.0101F, 0.0101F, 0.0137F})));
  }

  Id constant(const ir::Shape& shape, float size = 1) {
    return rounded(graph_.random_constant(shape, size));
  }

  int32_t size(int32_t most) { return random_.between(1, most); }
  int32_t index(size_t count) { return random_.between(0, static_cast<int>(count) - 1); }
  Id pick() { return random_.chance(0.75) ? made_.back() : made_[index(made_.size())]; }

  std::vector<int32_t> shuffled(std::vector<int32_t> values) {
    for (size_t i = 1; i < values.size(); ++i) std::swap(values[i], values[index(i + 1)]);
    return values;
  }

  /// Splits and joins axes, and adds or drops those of one element.
  ir::Shape regrouped(const ir::Shape& shape) {
    ir::Shape result{1};
    for (int32_t rest : shape) {
      for (int32_t factor = 2; rest > 1; ++factor) {
        for (; rest % factor == 0; rest /= factor) {
          while (result.size() < 5 && random_.chance(0.45)) result.push_back(1);
          result.back() *= factor;
        }
      }
    }
    return result;
  }

  /// Something that broadcasts to the shape: an earlier result, a new input or a constant.
  Id partner(ir::Shape shape) {
    for (const Id id : made_) {
      if (graph_.shape(id) == shape && random_.chance(0.3)) return id;
    }
    for (int32_t& length : shape) length = random_.chance(0.6) ? 1 : length;
    shape.erase(shape.begin(), shape.begin() + index(shape.size() + 1));
    return random_.chance(0.3) ? rounded(graph_.input(shape)) : constant(shape);
  }

  Id spatial_step(Id id, const ir::Shape& shape) {
    if (random_.chance(0.2)) return graph_.spatial(ir::Pool2d{false, {size(shape[2]), 1}}, {id});
    if (random_.chance(0.3))
      id = graph_.apply(ir::Pad{{0, 0, index(2), index(3)}, {0, 0, index(2), index(2)}},
                        {id, graph_.scalar(random_.one_of({0.0F, 0.0F, 1.0F}))});
    const int32_t taps = size(3);
    const ConvolutionSpec spec{size(3), taps, size(2), taps / 2,
                               random_.one_of({Form::kDense, Form::kDepthwise, Form::kTransposed})};
    id = quantized_ ? graph_.convolve(id, spec, constant(graph_.weight_shape(id, spec), 0.5F),
                                      constant({1}))
                    : graph_.convolve(id, spec);
    while (random_.chance(0.5)) {
      const Id row = constant({graph_.shape(id)[1], 1, 1});
      id = random_.chance(0.5) ? graph_.multiply(row, id) : graph_.add(id, row);
    }
    return id;
  }

  Id step(Id id) {
    const ir::Shape shape = graph_.shape(id);
    if (shape.empty()) return graph_.reshape(id, {1, 1});
    const int32_t axis = index(shape.size());
    if (ir::element_count(shape) > 2000) return graph_.slice(id, axis, 0, 1);
    std::vector<int32_t> axes(shape.size());
    std::iota(axes.begin(), axes.end(), 0);
    ir::Shape amounts(shape.size(), 0);
    amounts[axis] = size(2);
    switch (index(shape.size() == 4 ? 22 : 17)) {
      case 0:
      case 1:
      case 2:
        return graph_.transpose(id, shuffled(axes));
      case 3:
      case 4:
        return graph_.reshape(id, regrouped(shape));
      case 5:
        return graph_.add(id, partner(shape));
      case 6:
        return graph_.apply(random_.one_of({Function::kSubtract, Function::kMultiply,
                                            Function::kMaximum, Function::kMinimum}),
                            random_.chance(0.5) ? std::vector{id, partner(shape)}
                                                : std::vector{partner(shape), id});
      case 7:
        return graph_.clamp(id, random_.one_of({0.0F, -1.0F}), random_.one_of({1.0F, HUGE_VALF}));
      case 8:
        return graph_.apply(ir::Concatenate{axis}, {id, graph_.add(id, partner(shape))});
      case 9: {
        const int32_t start = index(shape[axis]);
        return graph_.slice(id, axis, start, size(shape[axis] - start));
      }
      case 10:
        return graph_.apply(ir::Pad{amounts, shuffled(amounts)}, {id, graph_.scalar(0)});
      case 11:
        std::erase_if(axes, [&](int32_t other) { return other != axis && random_.chance(0.7); });
        return graph_.apply(ir::Mean{axes, random_.chance(0.5)}, {id});
      case 12:
        return graph_.apply(ir::Reduce{ir::Reduce::Fold::kMaximum, axis}, {id});
      case 13:
        return graph_.apply(ir::Softmax{}, {id});
      case 14:
        for (int32_t& amount : amounts) amount = std::max(amount, 1);
        return graph_.apply(ir::Reverse{axis}, {graph_.apply(ir::Tile{amounts}, {id})});
      case 15:
        return graph_.project(id, constant({size(4), 1, 1, shape.back()}, 0.3F), graph_.scalar(0));
      case 16:
        return graph_.apply(Function::kTanh, {id});
      default:
        return spatial_step(id, shape);
    }
  }

  Random& random_;
  LiteralGraph graph_;
  bool quantized_;
  std::vector<Id> made_;
};

TEST(Layout, RandomGraphsKeepTheirResults) {
  for_all_seeds(1500, [](Random& random) {
    const ir::Graph graph = RandomGraph(random, false).finish();
    expect_same_results(graph, simplified(graph), random);
  });
}

TEST(Layout, RandomQuantizedGraphsKeepTheirResults) {
  for_all_seeds(1000, [](Random& random) {
    const ir::Graph graph = RandomGraph(random, true).finish();
    expect_same_results(graph, simplified(graph), random, 1);
  });
}

class Rewriting : public ::testing::Test {
 protected:
  std::vector<std::string> rewritten(std::vector<Id> outputs) {
    const ir::Graph before = graph.finish(std::move(outputs));
    after = simplified(before);
    expect_same_results(before, after, random);
    return operations(after);
  }

  Random random{1};
  LiteralGraph graph{random};
  ir::Graph after;
};

TEST_F(Rewriting, AResidualBlockWithSqueezeAndExciteKeepsOnlyTheFirstTranspose) {
  const Id stem = graph.convolve(graph.input({1, 3, 6, 5}), {4, 3, 1, 1});
  const Id squeezed = graph.apply(ir::Mean{{2, 3}, true}, {stem});
  const Id gate = graph.apply(Function::kLogistic, {graph.convolve(squeezed, {4})});
  const Id sum = graph.add(stem, graph.multiply(gate, stem));
  const Id pooled = graph.reshape(graph.apply(ir::Mean{{2, 3}, true}, {sum}), {1, 4});
  EXPECT_THAT(rewritten({pooled}), ElementsAre("TRANSPOSE", "CONVOLUTION", "MEAN", "CONVOLUTION",
                                               "LOGISTIC", "MUL", "ADD", "MEAN"));
}

TEST_F(Rewriting, PatchesBecomeTokensWithoutATranspose) {
  const Id patches = graph.convolve(graph.input({2, 3, 4, 6}), {5, 2, 2});
  const Id tokens = graph.transpose(graph.reshape(patches, {2, 5, 6}), {0, 2, 1});
  EXPECT_THAT(rewritten({tokens}), ElementsAre("TRANSPOSE", "CONVOLUTION"));
}

TEST_F(Rewriting, APadABatchNormalizationAndAClampJoinTheConvolution) {
  const Id padded = graph.apply(ir::Pad{{0, 0, 0, 1}, {0, 0, 1, 1}},
                                {graph.input({1, 3, 6, 5}), graph.scalar(0)});
  const Id scaled =
      graph.multiply(graph.convolve(padded, {4, 3, 2}), graph.random_constant({4, 1, 1}));
  const Id shifted = graph.add(scaled, graph.random_constant({1, 4, 1, 1}));
  EXPECT_THAT(rewritten({graph.clamp(shifted, 0, 6)}),
              ElementsAre("TRANSPOSE", "CONVOLUTION", "TRANSPOSE"));
  EXPECT_EQ(after.operators[1].source_type, "CONVOLUTION");
}

TEST_F(Rewriting, TheBiasOfAMatrixProductJoinsIt) {
  const Id product =
      graph.project(graph.input({2, 3, 5}), graph.random_constant({4, 1, 1, 5}), graph.scalar(0));
  EXPECT_THAT(rewritten({graph.add(graph.random_constant({4}), product)}),
              ElementsAre("CONVOLUTION"));
}

TEST_F(Rewriting, NothingJoinsALayerWhoseResultIsAlsoAnOutput) {
  const Id layer = graph.convolve(graph.input({1, 3, 1, 1}), {4});
  EXPECT_THAT(rewritten({graph.clamp(layer, 0, 6), layer}), ElementsAre("CONVOLUTION", "CLAMP"));
}

TEST_F(Rewriting, AFactorAfterAClampStaysThere) {
  const Id layer = graph.clamp(graph.convolve(graph.input({1, 3, 1, 1}), {4}), 0, 1);
  EXPECT_THAT(rewritten({graph.multiply(layer, graph.scalar(-3))}),
              ElementsAre("CONVOLUTION", "MUL"));
}

TEST_F(Rewriting, EqualOperatorsAreComputedOnceAndEachOutputKeepsItsName) {
  const Id x = graph.input({3});
  const auto times = [&](float factor) { return graph.multiply(x, graph.scalar(factor)); };
  graph.apply(Function::kExp, {x});
  EXPECT_THAT(rewritten({times(2), times(2), times(3), graph.reshape(x, {3})}),
              ElementsAre("MUL", "MUL"));
}

TEST_F(Rewriting, WorkAtTheEdgesLeavesTheLayersTogether) {
  const Id first = graph.convolve(graph.input({1, 3, 4, 4}), {4});
  const Id side = graph.apply(ir::Softmax{}, {first});
  const Id other = graph.convolve(graph.input({1, 2, 4, 4}), {4});
  EXPECT_THAT(rewritten({side, graph.convolve(graph.add(first, other), {1})}),
              ElementsAre("TRANSPOSE", "TRANSPOSE", "CONVOLUTION", "CONVOLUTION", "ADD",
                          "CONVOLUTION", "TRANSPOSE", "SOFTMAX"));
}

TEST_F(Rewriting, ABranchReadsWhatHasReplacedATensor) {
  const Id x = graph.input({2, 3});
  const Id condition = graph.input({1}, {.type = ElementType::kBool});
  const Id same = graph.transpose(graph.transpose(x, {1, 0}), {1, 0});
  const Id inner = graph.apply(Function::kExp, {same});
  const Id result = graph.tensor({.shape = {2, 3}});
  ir::Graph before = graph.finish({result});
  const ir::Region branch{{before.operators.back()}, {}, {inner}};
  before.operators.back() = {"if", ir::If{}, {condition}, {result}, {branch, {{}, {}, {same}}}};
  after = simplified(before);
  EXPECT_THAT(operations(after), ElementsAre("IF"));
  for (int run = 0; run < 8; ++run) expect_same_results(before, after, random);
}

TEST_F(Rewriting, ALongChainNeedsNoDeepStack) {
  Id id = graph.input({2, 3});
  for (int i = 0; i < 20'000; ++i) id = graph.transpose(graph.apply(Function::kAbs, {id}), {1, 0});
  EXPECT_EQ(simplified(graph.finish({id})).operators.size(), 20'000);
}

}  // namespace
}  // namespace npuforge::test
