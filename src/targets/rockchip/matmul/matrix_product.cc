#include "targets/rockchip/matmul/matrix_product.h"

#include <algorithm>
#include <bit>

#include "base/arithmetic.h"
#include "base/error.h"
#include "runtime/buffer_access.h"
#include "runtime/program.h"
#include "targets/rockchip/matmul/product_job.h"

namespace npuforge::rockchip {
namespace {

using runtime::Access;
using runtime::with_access;

constexpr int32_t kLongestSide = 1 << 24;
constexpr int32_t kMostSegments = 1 << 13;
/// Of a column of B in one task. Two groups of columns then leave the CBUF room for 28 rows of A in
/// int8 and 64 in FP16; with longer ones, all of B would be fetched again for every few rows.
constexpr size_t kSegmentBytes = 4096;
/// A whole job, the rest of a long product, and the single rows of a language model's reply.
constexpr size_t kKeptPlans = 3;

/// Linux stops a job after 500 ms, in which one core at its lowest clock does about 10^10
/// multiply-adds.
size_t rows_per_job(const WeightLayout& weights) {
  constexpr size_t kMostMultiplyAdds = size_t{1} << 32;
  constexpr size_t kMostBufferBytes = 32 << 20;
  const size_t row_bytes = std::max(input_bytes(weights, 1), sum_bytes(weights, 1));
  const size_t rows =
      std::min(kMostMultiplyAdds / weights.padded_depth() / weights.padded_columns(),
               kMostBufferBytes / row_bytes);
  return std::max(std::bit_floor(rows), kRowMultiple);
}

}  // namespace

WeightLayout ProductShape::weights() const {
  using enum ElementType;
  if ((operands != kFloat16 && operands != kInt8) ||
      (output != kFloat32 && output != kFloat16 && output != kInt32 && output != kInt8))
    base::reject("the NPU has no product of {} to {}", name_of(operands), name_of(output));
  if (std::min(depth, columns) < 1 || std::max(depth, columns) > kLongestSide)
    base::reject("K is {} and N is {}, but both must be from 1 to {}", depth, columns,
                 kLongestSide);
  const auto longest = static_cast<int32_t>(kSegmentBytes / size_of(operands));
  if (group_depth < 0 || group_depth % WeightLayout::kGroupDepth != 0 || group_depth > longest) {
    base::reject("the group size is {}, but must be a multiple of {} up to {}", group_depth,
                 WeightLayout::kGroupDepth, longest);
  }
  const WeightLayout layout{operands, depth,
                            columns,  WeightLayout::Order::kNative,
                            operands, group_depth != 0 ? group_depth : longest};
  if (layout.segments() > kMostSegments)
    base::reject("K has {} groups, and the limit is {}", layout.segments(), kMostSegments);
  if (layout.bytes() >= runtime::kMaxProgramBytes) {
    base::reject("a matrix of {} by {} takes {} bytes, and the NPU addresses 4 GiB", depth, columns,
                 layout.bytes());
  }
  return layout;
}

runtime::DeviceBuffer& MatrixUnit::buffer(Pool& pool, size_t bytes) {
  constexpr size_t kSmallest = 4096;
  const size_t size = std::bit_ceil(std::max(bytes, kSmallest));
  std::unique_ptr<runtime::DeviceBuffer>& buffer = pool[size];
  if (!buffer) buffer = device_.allocate(size);
  return *buffer;
}

struct MatrixProduct::Plan {
  size_t padded_rows;
  uint32_t core_mask;
  ProductBuffers buffers;
  ProductJob job;
};

MatrixProduct::MatrixProduct(MatrixUnit& unit, const ProductShape& shape)
    : unit_(unit),
      output_(shape.output),
      layout_(shape.weights()),
      rows_per_job_(rows_per_job(layout_)),
      weights_(unit.device_.allocate(layout_.bytes())),
      epilogue_(layout_, output_, {}) {}

MatrixProduct::~MatrixProduct() = default;

void MatrixProduct::set_weights(const WeightLayout& layout, const uint8_t* source) {
  write_weights([&](const WeightLayout& native, uint8_t* weights) {
    copy_weights(layout, source, native, weights);
  });
}

void MatrixProduct::write_weights(const std::function<void(const WeightLayout&, uint8_t*)>& write) {
  epilogue_knows_weights_ = false;
  with_access(*weights_, Access::kWrite,
              [&](base::ByteSpan weights) { write(layout_, weights.data()); });
}

void MatrixProduct::set_scaling(const Scaling& scaling) {
  epilogue_ = Epilogue(layout_, output_, scaling);
  epilogue_knows_weights_ = false;
}

MatrixProduct::Plan& MatrixProduct::plan_for(size_t rows) {
  const size_t padded_rows = base::round_up(rows, kRowMultiple);
  const auto known = std::ranges::find_if(plans_, [&](const auto& plan) {
    return plan->padded_rows == padded_rows && plan->core_mask == unit_.core_mask_;
  });
  if (known != plans_.end()) {
    std::rotate(known, known + 1, plans_.end());
    return *plans_.back();
  }
  const ProductBuffers buffers{unit_.buffer(unit_.inputs_, input_bytes(layout_, padded_rows)),
                               *weights_,
                               unit_.buffer(unit_.sums_, sum_bytes(layout_, padded_rows))};
  plans_.push_back(std::make_unique<Plan>(
      Plan{padded_rows, unit_.core_mask_, buffers,
           compile_product(unit_.device_, layout_, padded_rows, buffers, unit_.core_mask_)}));
  if (plans_.size() > kKeptPlans) plans_.erase(plans_.begin());
  return *plans_.back();
}

void MatrixProduct::upload(MatrixSource a, size_t rows, const Plan& plan) const {
  with_access(plan.buffers.input, Access::kWrite, [&](base::ByteSpan input) {
    // What another product left in the padding could be a NaN, which a weight of 0 would keep.
    if (rows != plan.padded_rows || layout_.depth != layout_.padded_depth())
      std::fill_n(input.data(), input_bytes(layout_, plan.padded_rows), 0);
    copy_rows(a, MatrixDestination::native(input.data(), plan.padded_rows), rows,
              layout_.depth * size_of(layout_.type));
  });
}

void MatrixProduct::multiply(MatrixSource a, size_t rows, MatrixDestination c,
                             std::span<const float> row_scales) {
  if (epilogue_.depends_on_weights() && !epilogue_knows_weights_) {
    with_access(*weights_, Access::kRead,
                [&](base::ByteView weights) { epilogue_.note_weights(weights.data()); });
    epilogue_knows_weights_ = true;
  }
  for (size_t first = 0; first < rows; first += rows_per_job_) {
    const size_t count = std::min(rows_per_job_, rows - first);
    const Plan& plan = plan_for(count);
    upload(a.from_row(first), count, plan);
    plan.job.submission->execute();
    with_access(plan.buffers.sums, Access::kRead, [&](base::ByteView sums) {
      epilogue_.run(sums.data(), plan.padded_rows, a.from_row(first), count,
                    row_scales.empty() ? row_scales : row_scales.subspan(first, count),
                    c.from_row(first));
    });
  }
}

}  // namespace npuforge::rockchip
