#include "targets/rockchip/compile/float_products.h"

#include <fmt/core.h>

#include "ir/shape_inference.h"
#include "targets/rockchip/compile/float_sums.h"

namespace npuforge::rockchip::compile {
namespace {

using ir::TensorId;

constexpr int32_t kHalfBytes = bytes_of(kHalf);
/// Weights come in tiles of this many kernels and channels.
constexpr int32_t kTileKernels = group_channels(kHalf, false);
constexpr int32_t kTileChannels = 32;

/// Matrices of one size that follow each other in device memory.
struct Matrices {
  Cube first;  ///< of weights, only the address counts
  int64_t pitch = 0;

  Cube operator[](int32_t index) const {
    Cube cube = first;
    cube.address.offset += index * pitch;
    return cube;
  }
};

/// Appends host steps after the open job, for one operator.
class HostSteps {
 public:
  HostSteps(const ir::Node& node, Lowering& lowering)
      : name_(node.op().name), lowering_(lowering), schedule_(lowering.schedule()) {}

  ir::Tensor operator[](TensorId id) const { return schedule_.program().tensors[id]; }

  /// The result has the first input's type. It is a new tensor unless one is given.
  TensorId apply(ir::Operation operation, std::vector<TensorId> inputs,
                 std::optional<TensorId> output = std::nullopt) {
    ir::Operator op{name_, std::move(operation), std::move(inputs)};
    if (!output) {
      op.outputs = {op.inputs[0]};
      output = schedule_.add_tensor({part_name(op.operation), (*this)[op.inputs[0]].type,
                                     ir::infer_shape({schedule_.program().tensors, op})});
    }
    op.outputs = {*output};
    schedule_.add_step_after_job(std::move(op));
    return *output;
  }

  TensorId fetch(TensorId id) {
    lowering_.fetch(id);
    return id;
  }

  TensorId reshape(TensorId id, const ir::Shape& shape) {
    return (*this)[id].shape == shape ? id : apply(ir::Reshape{shape}, {id});
  }

  TensorId zero_like(TensorId id) {
    const ElementType type = (*this)[id].type;
    return schedule_.add_tensor(
        {"zero", type, {1}, {}, base::SharedBytes(std::vector<uint8_t>(size_of(type)))});
  }

  /// Appends zeros to one axis, up to a multiple of `step`.
  TensorId pad(TensorId id, size_t axis, int32_t step) {
    const ir::Shape shape = (*this)[id].shape;
    if (shape[axis] % step == 0) return id;
    ir::Pad pad{ir::Shape(shape.size(), 0), ir::Shape(shape.size(), 0)};
    pad.after[axis] = step - shape[axis] % step;
    return apply(pad, {id, zero_like(id)});
  }

  /// `dense` is [matrix, kernel, channel]. Kernels and channels are padded to whole tiles.
  Matrices upload_weights(TensorId dense) {
    dense = pad(dense, 1, kTileKernels);
    const ir::Shape shape = (*this)[dense].shape;
    const int32_t tiles = shape[1] / kTileKernels;
    const int32_t tile_bytes = kTileKernels * kTileChannels * kHalfBytes;
    const int32_t group_bytes = base::ceil_div(shape[2], kTileChannels) * tile_bytes;
    return {{upload(dense, {shape[0] * tiles, shape[2], 1, kTileKernels, kTileChannels, tile_bytes,
                            tile_bytes, group_bytes})},
            int64_t{tiles} * group_bytes};
  }

  /// `dense` ends in [row, channel]. Channels are padded to a whole tile.
  Matrices upload_features(TensorId dense) {
    const ir::Shape shape = (*this)[dense].shape;
    const int32_t channels = shape.back();
    Cube cube = Cube::dense(kHalf, 1, shape.end()[-2], base::round_up(channels, kTileChannels));
    const auto count = static_cast<int32_t>(ir::element_count({shape.begin(), shape.end() - 2}));
    cube.address = upload(dense, layout_of(cube, count, channels));
    return {cube, cube.bytes()};
  }

  /// The first `channels` of `count` cubes like `cube` that follow each other, in their own type.
  TensorId download(const Cube& cube, int32_t count, int32_t channels, const ir::Shape& shape,
                    kernels::DenseOrder order = kernels::DenseOrder::kChannelsLast) {
    const kernels::BlockedLayout layout = layout_of(cube, count, channels);
    const ElementType type = cube.type == kHalf ? ElementType::kFloat16 : ElementType::kFloat32;
    return apply(ir::FromBlocks{{layout, order == kernels::DenseOrder::kChannelsLast}, shape},
                 {blocks(type, layout, cube.address)});
  }

 private:
  std::string part_name(const ir::Operation& operation) const {
    return fmt::format("{} ({})", name_, ir::name_of(operation));
  }

  static kernels::BlockedLayout layout_of(const Cube& cube, int32_t count, int32_t channels) {
    return {count,
            channels,
            cube.height,
            cube.width,
            atom_channels(cube.type),
            static_cast<int32_t>(cube.row_pitch),
            static_cast<int32_t>(cube.surface_pitch),
            static_cast<int32_t>(cube.bytes())};
  }

  TensorId blocks(ElementType type, const kernels::BlockedLayout& layout, Address address) {
    const auto count = static_cast<int32_t>(layout.bytes() / size_of(type));
    return schedule_.add_tensor({name_ + " (on the NPU)", type, {count}}, address);
  }

  Address upload(TensorId dense, const kernels::BlockedLayout& layout) {
    const Address address = schedule_.allocate(layout.bytes());
    apply(ir::ToBlocks{{layout, true}}, {dense}, blocks(ElementType::kFloat16, layout, address));
    return address;
  }

  std::string name_;
  Lowering& lowering_;
  Schedule& schedule_;
};

class AttentionLowering {
 public:
  AttentionLowering(const ir::Node& node, Lowering& lowering)
      : node_(node),
        attention_(*node.as<ir::Attention>()),
        lowering_(lowering),
        schedule_(lowering.schedule()),
        host_(node, lowering),
        batches_(node.input().shape[0]),
        heads_(attention_.heads),
        rows_(node.input().shape[1]),
        tokens_(node.input(1).shape[1]) {}

  void lower() {
    const Matrices scores = multiply_keys();
    const Matrices weights = host_.upload_features(softmax(scores));
    multiply_values(weights, host_.upload_weights(transposed_values()));
  }

 private:
  int32_t depth_of(size_t input) const { return node_.input(input).shape[2] / heads_; }

  /// Where a head of a batch is among the matrices that come from an input, and among the scores.
  int32_t input_index(int32_t batch, int32_t head) const { return head * batches_ + batch; }
  int32_t score_index(int32_t batch, int32_t head) const { return batch * heads_ + head; }

  /// One head of one batch, in a cube of [batch, row, heads * depth].
  Cube head_in(const Cube& all, int32_t batch, int32_t head) const {
    const int32_t depth = all.channels / heads_;
    return all.rows({batch, 1}).slice({head * depth, depth});
  }

  /// An input's first head, if it is on the device and each head has surfaces of its own.
  std::optional<Cube> first_head(size_t input) const {
    const std::optional<Cube> cube = lowering_.find(node_.op().inputs[input]);
    if (!cube || cube->channels != node_.input(input).shape[2] ||
        depth_of(input) % atom_channels(kHalf) != 0) {
      return std::nullopt;
    }
    return cube->slice({0, depth_of(input)});
  }

  /// An input as [heads * batch, row, depth].
  TensorId by_heads(size_t input) {
    const int32_t rows = node_.input(input).shape[1];
    const int32_t depth = depth_of(input);
    const ir::Shape shape{heads_ * batches_, rows, depth};
    if (const auto head = first_head(input)) return host_.download(*head, heads_, depth, shape);
    const TensorId split =
        host_.reshape(host_.fetch(node_.op().inputs[input]), {batches_ * rows, heads_, depth});
    return host_.reshape(host_.apply(ir::Transpose{{1, 0, 2}}, {split}), shape);
  }

  /// As [heads * batch, depth, token].
  TensorId transposed_values() {
    if (const auto head = first_head(2); head && batches_ == 1) {
      return host_.download(*head, heads_, head->channels, {heads_, head->channels, tokens_},
                            kernels::DenseOrder::kChannelsFirst);
    }
    return host_.apply(ir::Transpose{{0, 2, 1}}, {by_heads(2)});
  }

  /// The scores stay float32, which neither overflows nor loses what the softmax would magnify.
  Matrices multiply_keys() {
    const Matrices keys = host_.upload_weights(by_heads(1));
    std::optional<Matrices> padded_queries;
    if (depth_of(0) % kTileChannels != 0) padded_queries = host_.upload_features(by_heads(0));
    schedule_.end_job();
    const Cube queries = padded_queries ? Cube{} : lowering_.features(node_.op().inputs[0]);

    Cube form = Cube::dense(Precision::kFloat32, 1, rows_, base::round_up(tokens_, kTileKernels));
    form.address = schedule_.allocate(form.bytes() * batches_ * heads_);
    const Matrices scores{form, form.bytes()};
    for (int32_t batch = 0; batch < batches_; ++batch) {
      for (int32_t head = 0; head < heads_; ++head) {
        const int32_t index = input_index(batch, head);
        Convolution product = Convolution::pointwise(
            padded_queries ? (*padded_queries)[index] : head_in(queries, batch, head),
            scores[score_index(batch, head)], keys[index].address);
        product.stages.bn.multiplier = attention_.scale;
        schedule_.add(product);
      }
    }
    return scores;
  }

  /// The mask never meets float16, so it may be as large as float32 allows.
  TensorId softmax(const Matrices& scores) {
    TensorId values = host_.download(scores.first, batches_ * heads_, tokens_,
                                     {batches_, heads_, rows_, tokens_});
    if (node_.op().inputs.size() == 4)
      values = host_.apply(ir::Add{}, {values, host_.fetch(node_.op().inputs[3])});
    values = host_.apply(ir::Softmax{}, {values});
    if (!attention_.ignore_nan) return values;
    return host_.apply(ir::Elementwise{ir::Function::kMaximum, true},
                       {values, host_.zero_like(values)});
  }

  void multiply_values(const Matrices& weights, const Matrices& values) {
    schedule_.end_job();
    // A convolution writes whole groups of channels, so heads of other depths lie apart at first.
    const int32_t depth = depth_of(2);
    const int32_t padded_depth = base::round_up(depth, kTileKernels);
    const Cube all = schedule_.allocate(Cube::dense(kHalf, batches_, rows_, heads_ * padded_depth));
    for (int32_t batch = 0; batch < batches_; ++batch) {
      for (int32_t head = 0; head < heads_; ++head) {
        schedule_.add(Convolution::pointwise(weights[score_index(batch, head)],
                                             head_in(all, batch, head),
                                             values[input_index(batch, head)].address));
      }
    }
    const TensorId output = node_.op().outputs[0];
    if (padded_depth == depth) return lowering_.define(output, all);

    const TensorId heads = host_.download(all.slice({0, padded_depth}), heads_, depth,
                                          {heads_, batches_ * rows_, depth});
    const TensorId rows = host_.apply(ir::Transpose{{1, 0, 2}}, {heads});
    host_.apply(ir::Cast{}, {host_.reshape(rows, node_.output().shape)}, output);
    lowering_.define_on_host(output);
  }

  const ir::Node& node_;
  const ir::Attention& attention_;
  Lowering& lowering_;
  Schedule& schedule_;
  HostSteps host_;
  int32_t batches_;
  int32_t heads_;
  int32_t rows_;
  int32_t tokens_;
};

}  // namespace

void lower_product(const ir::Node& node, Lowering& lowering) {
  Schedule& schedule = lowering.schedule();
  const std::vector<TensorId>& inputs = node.op().inputs;
  HostSteps host(node, lowering);
  const Matrices right =
      host.upload_weights(host.apply(ir::Transpose{{0, 2, 1}}, {host.fetch(inputs[1])}));
  Matrices left;
  const bool needs_padding = node.input().shape[2] % kTileChannels != 0;
  if (needs_padding) left = host.upload_features(host.fetch(inputs[0]));
  schedule.end_job();
  if (!needs_padding) {
    const Cube all = lowering.features(inputs[0]);
    left = {all.rows({0, 1}), all.row_pitch};
  }

  const Cube output = lowering.define(node.op().outputs[0]);
  for (int32_t index = 0; index < output.height; ++index) {
    Cube matrix = output.rows({index, 1});
    matrix.channels = base::round_up(matrix.channels, kTileKernels);
    schedule.add(Convolution::pointwise(left[index], matrix, right[index].address));
  }
}

void lower_attention(const ir::Node& node, Lowering& lowering) {
  AttentionLowering(node, lowering).lower();
}

}  // namespace npuforge::rockchip::compile
