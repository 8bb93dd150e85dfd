#include <algorithm>
#include <cstring>
#include <numeric>

#include "npuforge/app_builder.h"
#include "npuforge/dataflow.h"
#include "support/random.h"
#include "support/testing.h"

namespace npuforge {
namespace {

using enum ElementType;
using test::rejects;
using Bytes = std::vector<uint8_t>;

/// A built application on the simulator.
class Simulated {
 public:
  explicit Simulated(const AppBuilder& builder)
      : app(builder.build(folder_.path("")), {.kernels = builder.own_kernels()}) {}

  /// Takes the inputs, and returns all buffers.
  std::vector<Bytes> call(std::vector<Bytes> contents) {
    contents.resize(app.arguments().size());
    std::vector<AppBuffer> buffers;
    for (size_t index = 0; index < contents.size(); ++index) {
      buffers.push_back(app.allocate(app.arguments()[index].tensor.bytes()));
      std::ranges::copy(contents[index], buffers[index].bytes().begin());
      buffers[index].sync_to_npu();
    }
    app.call(buffers);
    for (size_t index = 0; index < contents.size(); ++index) {
      buffers[index].sync_from_npu();
      contents[index].assign(buffers[index].bytes().begin(), buffers[index].bytes().end());
    }
    return contents;
  }

 private:
  test::ScratchFolder folder_;

 public:
  AppRunner app;
};

template <typename Size>
void copy_size(uint8_t* /*a*/, uint8_t* /*b*/, float* out, Size size) {
  *out = size;
}

template <typename Size>
AppBuilder size_application(double size) {
  AppBuilder builder("sizes");
  const ArraySpec image{kUint8, {64, 64}};
  const ArraySpec result{kFloat32, {1}};
  const AppArray a = builder.buffer("a", image);
  const AppArray b = builder.buffer("b", image);
  const AppNode test = builder.kernel(
      make_kernel("test", copy_size<Size>, {"a", "b", "out", "size"}), {.outputs = {result}});
  builder.buffer("out", result).write(test({a, b}, {size}));
  return builder;
}

float size_seen(Simulated& simulated) {
  float size = 0;
  std::memcpy(&size, simulated.call({})[2].data(), sizeof size);
  return size;
}

TEST(Parameters, AFloatArrivesAsSet) {
  Simulated simulated(size_application<float>(0.75));
  EXPECT_EQ(size_seen(simulated), 0.75F);
  simulated.app.set("test_0.size", 2.5);
  EXPECT_EQ(size_seen(simulated), 2.5F);
  simulated.app.set_word("test_0.size", 1);
  EXPECT_EQ(size_seen(simulated), 1.40129846e-45F);
}

TEST(Parameters, ABfloat16IsRoundedOnce) {
  Simulated simulated(size_application<bfloat16>(3.14));
  EXPECT_EQ(size_seen(simulated), 3.140625F);
  simulated.app.set_word("test_0.size", 1);
  EXPECT_EQ(size_seen(simulated), 9.1835496e-41F);
}

/// Each output byte depends on the inputs in their order, on the parameter and on the turn.
HostKernel mixer(int inputs, int outputs) {
  HostKernel kernel{"mix" + std::to_string(inputs) + std::to_string(outputs), {}, {{"salt"}}};
  for (int port = 0; port < inputs + outputs; ++port)
    kernel.buffers.push_back({"port" + std::to_string(port)});
  kernel.instantiate = [inputs]() -> KernelFunction {
    return [inputs, state = uint32_t{0}](const KernelCall& call) mutable {
      for (const std::span<uint8_t> input : call.buffers.first(inputs))
        for (const uint8_t byte : input) state = state * 31 + byte;
      for (const std::span<uint8_t> output : call.buffers.subspan(inputs))
        for (uint8_t& byte : output) byte = (state = state * 69069 + call.words[0] + 1) >> 24;
    };
  };
  return kernel;
}

/// Draws nodes, each fed by earlier results or the host, and writes out what nothing has used.
class RandomGraph {
 public:
  explicit RandomGraph(test::Random& random) : random_(random), turns_(random.between(1, 9)) {
    for (int count = random.between(1, 2); count > 0; --count) add_input();
    for (int count = random.between(1, 6); count > 0; --count) add_node();
    for (const Stream& stream : streams_)
      if (stream.is_result && (!stream.is_used || random.chance(0.1))) write(stream);
  }

  AppBuilder builder{"random"};

 private:
  struct Stream {
    std::vector<AppArray> turns;
    bool is_result = true;
    bool is_used = false;
  };

  ArraySpec piece() { return {kUint8, {24 * random_.one_of<int64_t>({1, 2, 5, 400, 1000})}}; }

  /// The rows of a new buffer, in a shuffled order at times.
  std::vector<AppArray> rows_of(int64_t bytes) {
    const AppArray buffer =
        builder.buffer("buffer" + std::to_string(buffers_++), {kUint8, {turns_, bytes}});
    std::vector<AppArray> rows;
    rows.reserve(turns_);
    for (int turn = 0; turn < turns_; ++turn) rows.push_back(buffer[turn]);
    if (random_.chance(0.5))
      for (int turn = 0; turn < turns_; ++turn)
        std::swap(rows[turn], rows[random_.between(0, turn)]);
    return rows;
  }

  void add_input() { streams_.push_back({rows_of(piece().bytes()), false}); }

  void write(const Stream& stream) {
    const std::vector<AppArray> rows = rows_of(stream.turns[0].spec().bytes());
    for (int turn = 0; turn < turns_; ++turn) rows[turn].write(stream.turns[turn]);
  }

  void add_node() {
    const int inputs = random_.between(1, 2);
    if (random_.chance(0.4)) {
      if (random_.chance(0.4)) return call(builder.concat(), inputs + 1, {});
      return call(random_.chance(0.5) ? builder.split(inputs + 1) : builder.pass_through(), 1, {});
    }
    KernelOptions options{{piece()}};
    if (random_.chance(0.3)) options.outputs.push_back(piece());
    if (random_.chance(0.3)) options.row = random_.between(2, 5);
    call(builder.kernel(mixer(inputs, static_cast<int>(options.outputs.size())), options), inputs,
         {static_cast<double>(random_.between(0, 255))});
  }

  void call(const AppNode& node, int inputs, const std::vector<double>& parameters) {
    const int known = static_cast<int>(streams_.size());
    std::vector<int> sources(inputs);
    for (int& source : sources) {
      source = random_.between(std::max(0, known - 4), known - 1);
      streams_[source].is_used = true;
    }
    for (int turn = 0; turn < turns_; ++turn) {
      std::vector<AppArray> operands;
      operands.reserve(inputs);
      for (const int source : sources) operands.push_back(streams_[source].turns[turn]);
      const std::vector<AppArray> results = node.call(operands, parameters);
      streams_.resize(known + results.size());
      for (size_t port = 0; port < results.size(); ++port)
        streams_[known + port].turns.push_back(results[port]);
    }
  }

  test::Random& random_;
  int turns_;
  int buffers_ = 0;
  std::vector<Stream> streams_;
};

TEST(Builder, RandomGraphsRunOnTheArrayAsTheyDoDirectly) {
  int drawn = 0;
  int built = 0;
  test::for_all_seeds(150, [&](test::Random& random) {
    std::optional<RandomGraph> graph;
    ++drawn;
    try {
      graph.emplace(random).builder.drawing();
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), testing::ContainsRegex("cannot be routed|a column has|both pinned|"
                                                       "smaller pieces|equal parts|moves words"));
      return;
    }
    ++built;
    Simulated simulated(graph->builder);
    std::vector<Bytes> buffers;
    for (const AppArgument& argument : simulated.app.arguments())
      buffers.push_back(random.bytes(argument.tensor.bytes()));
    const std::vector<Bytes> actual = simulated.call(buffers);
    graph->builder.run({buffers.begin(), buffers.end()});
    EXPECT_TRUE(actual == buffers);
  });
  EXPECT_GT(built, drawn / 3);
}

TEST(Builder, StridedViewsMoveTheWordsThatTheyName) {
  constexpr int kWords = 1 << 16;
  test::for_all_seeds(60, [](test::Random& random) {
    // The first axis counts the turns. Some counts and strides are beyond a descriptor's fields.
    std::vector<int64_t> shape, strides;
    int64_t low = 0, high = 0, size = 1;
    for (int axis = random.between(2, 5); axis > 0; --axis) {
      const auto count = random.one_of<int64_t>({1, 2, 3, 5, 70, 1031, 2048});
      const auto stride = random.one_of<int64_t>({-3, 0, 1, 1, 2, 7, 64, 5000});
      const bool fits =
          size * count < 12000 && high - low + (count - 1) * std::abs(stride) < kWords;
      shape.push_back(fits ? count : 1);
      strides.push_back(stride * 4);
      (stride < 0 ? low : high) += (shape.back() - 1) * stride;
      size *= shape.back();
    }
    std::vector<uint32_t> expected(size);
    for (int64_t index = 0; index < size; ++index) {
      int64_t word = -low;
      for (int64_t axis = std::ssize(shape) - 1, rest = index; axis >= 0; rest /= shape[axis--])
        word += rest % shape[axis] * strides[axis] / 4;
      expected[index] = word;
    }

    AppBuilder builder("gather");
    const AppArray view =
        builder.buffer("in", {kUint32, {kWords}}).strided({kUint32, shape}, -low * 4, strides);
    const AppArray out = builder.buffer("out", {kUint32, shape});
    const AppNode stage = builder.pass_through();
    for (int64_t turn = 0; turn < shape[0]; ++turn) out[turn].write(stage({view[turn]}));

    Bytes ramp(size_t{kWords} * 4);
    for (uint32_t word = 0; word < kWords; ++word) std::memcpy(&ramp[size_t{word} * 4], &word, 4);
    const Bytes actual = Simulated(builder).call({ramp})[1];
    ASSERT_EQ(actual.size(), expected.size() * 4);
    EXPECT_EQ(std::memcmp(actual.data(), expected.data(), actual.size()), 0);
  });
}

TEST(Builder, SlicesAndReshapesViews) {
  AppBuilder builder("crop");
  const AppArray in = builder.buffer("in", {kUint8, {16}}).reshape({kUint8, {2, 8}});
  const AppArray right = in.slice(1, 4, 8);
  builder.buffer("out", {kUint8, {8}}).write(builder.kernel("plusn")({right}, {8, 100}));
  Bytes ramp(16);
  std::iota(ramp.begin(), ramp.end(), 0);
  EXPECT_EQ(Simulated(builder).call({ramp})[1], (Bytes{104, 105, 106, 107, 112, 113, 114, 115}));

  EXPECT_THAT([&] { right.reshape({kUint8, {8}}); }, rejects("has gaps"));
  EXPECT_THAT([&] { in[2]; }, rejects("no slice from 2 to 3"));
  EXPECT_THAT([&] { in.strided({kUint8, {4}}, 13, {1}); }, rejects("bytes 13 to 17 of in"));
  EXPECT_THAT([&] { builder.run({ramp, ramp}); }, rejects("needs 8 bytes, but the buffer has 16"));
  EXPECT_THAT([&] { builder.kernel("sharpen"); }, rejects("no kernel 'sharpen'"));
  EXPECT_THAT([&] { AppBuilder("other").pass_through()({in}); }, rejects("another builder"));
}

}  // namespace
}  // namespace npuforge
