#include "targets/rockchip/matmul/product_job.h"

#include <algorithm>
#include <bit>

#include "runtime/buffer_access.h"
#include "targets/rockchip/compile/linker.h"
#include "targets/rockchip/compile/task_encoder.h"

namespace npuforge::rockchip {
namespace {

using compile::Address;
using compile::Cube;
using runtime::Access;

/// The blocks of the works' addresses, which are also the first buffers of the linked Program.
enum Block : uint32_t { kInput, kWeights, kSums, kBlocks };

/// Rockchip's own products stop here.
constexpr int32_t kMostTaskColumns = 4096;

compile::Convolution convolution_for(const WeightLayout& weights, int32_t rows, int32_t segment) {
  const bool is_int8 = weights.type == ElementType::kInt8;
  const int32_t first = segment * weights.segment_depth;
  Cube input = Cube::dense(is_int8 ? Precision::kInt8 : Precision::kFloat16, rows, 1,
                           weights.padded_depth());
  input.address = {kInput};
  Cube sums = Cube::dense(is_int8 ? Precision::kInt32 : Precision::kFloat32, rows, 1,
                          weights.padded_columns());
  sums.address = {kSums, segment * sums.bytes()};
  return compile::Convolution::pointwise(
      input.slice({first, base::round_up(weights.depth_of(segment), WeightLayout::kGroupDepth)}),
      sums, {kWeights, static_cast<int64_t>(weights.offset(first, 0))});
}

/// No task reads what another writes, so all are of one node.
compile::TaskLists tasks_for(const WeightLayout& weights, int32_t rows, int cores) {
  const compile::TilingOptions options{
      .cores = cores, .most_channels = kMostTaskColumns, .row_multiple = kRowMultiple};
  compile::TaskLists lists;
  for (int32_t segment = 0; segment < weights.segments(); ++segment) {
    const auto tiles = compile::tile(convolution_for(weights, rows, segment), options);
    for (size_t list = 0; list < tiles.size(); ++list) {
      for (const compile::Tile& tile : tiles[list]) lists[list].push_back({0, encode(tile)});
    }
  }
  return lists;
}

}  // namespace

size_t input_bytes(const WeightLayout& weights, size_t rows) {
  return rows * weights.padded_depth() * size_of(weights.type);
}

size_t sum_bytes(const WeightLayout& weights, size_t rows) {
  return rows * weights.segments() * weights.padded_columns() * sizeof(int32_t);
}

ProductJob compile_product(runtime::Device& device, const WeightLayout& weights, size_t rows,
                           const ProductBuffers& buffers, uint32_t core_mask) {
  runtime::Program linked;
  linked.buffers.resize(kBlocks);
  const runtime::DeviceJob work = compile::link(
      tasks_for(weights, static_cast<int32_t>(rows), std::max(std::popcount(core_mask), 1)),
      [](Address address) {
        return runtime::Location{address.block, static_cast<uint64_t>(address.offset)};
      },
      linked);

  const runtime::BufferId commands = work.reads.front();
  ProductJob job{device.allocate(linked.buffers[commands].size)};
  std::vector<uint64_t> addresses(linked.buffers.size());
  addresses[kInput] = buffers.input.address();
  addresses[kWeights] = buffers.weights.address();
  addresses[kSums] = buffers.sums.address();
  addresses[commands] = job.commands->address();

  const auto relocations = relocations_by_buffer(linked);
  runtime::with_access(*job.commands, Access::kWrite, [&](base::ByteSpan bytes) {
    load_buffer(linked.buffers[commands], relocations[commands], addresses, bytes);
  });

  std::vector<uint8_t> stream(linked.buffers[work.commands].size);
  load_buffer(linked.buffers[work.commands], relocations[work.commands], addresses, stream);
  Job lists = Job::decode(stream);
  lists.core_mask = first_cores(core_mask, lists.cores());
  const runtime::Device::Binding bindings[] = {{job.commands.get(), Access::kRead},
                                               {&buffers.input, Access::kRead},
                                               {&buffers.weights, Access::kRead},
                                               {&buffers.sums, Access::kWrite}};
  job.submission = device.prepare(lists.encode(), bindings);
  return job;
}

}  // namespace npuforge::rockchip
