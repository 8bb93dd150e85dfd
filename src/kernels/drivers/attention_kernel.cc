// Each head's keys and values are packed once. Its queries then pass in blocks, whose scores never
// leave the cache between the two products.
#include "kernels/drivers/float_panels.h"
#include "kernels/transformer.h"

namespace npuforge::kernels {
namespace {

constexpr size_t kFloat = sizeof(float);
/// Whole tiles of either height.
constexpr size_t kBlockRows = 48;
/// Keeps the scratch modest, and the offsets in it within 32 bits.
constexpr size_t kLongestRow = 1 << 18;
/// An exponential and its share of the softmax, in the Scheduler's multiply-adds.
constexpr double kWorkPerScore = 20;

class BlockedAttention final : public AttentionKernel {
 public:
  BlockedAttention(const Attention& a, Workspace& workspace, InstructionSet set)
      : a_(a),
        loops_(set),
        keys_(a.depth, a.tokens, loops_),
        values_(a.tokens, a.value_depth, loops_),
        scheduler_(workspace, (kWorkPerScore + a.depth + a.value_depth) * a.batches * a.heads *
                                  a.rows * a.tokens),
        shares_(a.rows, scheduler_.share_size(a.rows, a.batches * a.heads)),
        score_stride_(uneven_stride(a.tokens * kFloat)),
        query_rows_(even_offsets(std::min(a.rows, kBlockRows), a.heads * a.depth * kFloat)),
        score_rows_(even_offsets(query_rows_.size(), score_stride_)),
        steps_(even_offsets(std::max(a.depth, a.tokens), kFloat)),
        packed_keys_(scheduler_.reserve<uint8_t>(keys_.bytes())),
        packed_values_(scheduler_.reserve<uint8_t>(values_.bytes())),
        scores_(scheduler_.reserve<uint8_t>(score_rows_.size() * score_stride_)) {}

  void run(const AttentionOperands& operands) const override {
    scheduler_.run(a_.batches * a_.heads * shares_.parts(), [&](size_t index, uint8_t* scratch) {
      const size_t head = index / shares_.parts();
      attend_head(operands, head / a_.heads, head % a_.heads, shares_[index % shares_.parts()],
                  scratch);
    });
  }

 private:
  void attend_head(const AttentionOperands& operands, size_t batch, size_t head, Range rows,
                   uint8_t* scratch) const {
    const size_t key_bytes = a_.depth * kFloat;
    const size_t value_bytes = a_.value_depth * kFloat;
    const size_t first_token = batch * a_.tokens * a_.heads + head;
    keys_.pack_columns({operands.keys + first_token * key_bytes, a_.heads * key_bytes},
                       packed_keys_.in(scratch));
    values_.pack_rows({operands.values + first_token * value_bytes, a_.heads * value_bytes},
                      packed_values_.in(scratch));
    uint8_t* const scores = scores_.in(scratch);
    const Partition blocks(rows.size(), kBlockRows, kTileRows);
    for (size_t block = 0; block < blocks.parts(); ++block) {
      const size_t row = rows.begin + blocks[block].begin;
      const size_t count = blocks[block].size();
      const size_t query = (batch * a_.rows + row) * a_.heads + head;
      loops_.products.multiply({.extent = {count, a_.tokens},
                                .steps = a_.depth,
                                .left = operands.queries + query * key_bytes,
                                .row_offsets = query_rows_.data(),
                                .step_offsets = steps_.data(),
                                .right = packed_keys_.in(scratch),
                                .output = scores,
                                .output_stride = score_stride_});
      loops_.rows.softmax({.extent = {count, a_.tokens},
                           .input = {scores, score_stride_},
                           .scale = a_.scale,
                           .mask = mask_from(operands.mask, batch, head, row),
                           .ignore_nan = a_.ignore_nan,
                           .output = scores});
      loops_.products.multiply({.extent = {count, a_.value_depth},
                                .steps = a_.tokens,
                                .left = scores,
                                .row_offsets = score_rows_.data(),
                                .step_offsets = steps_.data(),
                                .right = packed_values_.in(scratch),
                                .output = operands.output + query * value_bytes,
                                .output_stride = a_.heads * value_bytes});
    }
  }

  FloatOperand mask_from(const uint8_t* mask, size_t batch, size_t head, size_t row) const {
    if (!mask) return {};
    const auto& strides = a_.mask_strides;
    return {mask + (batch * strides[0] + head * strides[1] + row * strides[2]) * kFloat,
            strides[2] * kFloat, strides[3] == 0};
  }

  Attention a_;
  ProductTables loops_;
  FloatPanels keys_;
  FloatPanels values_;
  Scheduler scheduler_;
  Partition shares_;  ///< of a head's rows
  size_t score_stride_;
  std::vector<uint32_t> query_rows_;
  std::vector<uint32_t> score_rows_;
  std::vector<uint32_t> steps_;
  ScratchArray<uint8_t> packed_keys_;
  ScratchArray<uint8_t> packed_values_;
  ScratchArray<uint8_t> scores_;
};

}  // namespace

std::unique_ptr<AttentionKernel> make_kernel(const Attention& attention, Workspace& workspace,
                                             InstructionSet set) {
  const size_t longest_row = std::max(attention.tokens, attention.depth);
  if (!product_kernels(set) || longest_row > kLongestRow || attention.mask_strides[3] > 1)
    return nullptr;
  return std::make_unique<BlockedAttention>(attention, workspace, set);
}

}  // namespace npuforge::kernels
