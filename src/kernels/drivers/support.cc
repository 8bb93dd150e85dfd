#include "kernels/drivers/support.h"

#include <array>
#include <atomic>
#include <cstring>

#include "base/error.h"
#include "kernels/micro/pieces.h"

namespace npuforge::kernels {
namespace {

/// Three to ten microseconds; less is done before a second thread has fetched the operands.
constexpr double kLeastParallelWork = 150'000;
constexpr size_t kClaimsPerThread = 8;

}  // namespace

const MicroKernels& micro_kernels(InstructionSet set) {
  if (std::ranges::count(supported_instruction_sets(), set) == 0) {
    base::reject("this processor does not run {}", name_of(set));
  }
#ifdef __x86_64__
  if (set == InstructionSet::kAvx512Vnni) return kAvx512MicroKernels;
  if (includes_avx2(set)) return kAvx2MicroKernels;
#endif
  return kPortableMicroKernels;
}

const FusedKernels* fused_kernels(InstructionSet set) {
  micro_kernels(set);  // refuses a set that does not run
#ifdef __x86_64__
  if (set == InstructionSet::kAvx2) return &kAvx2FusedKernels;
  if (set == InstructionSet::kAvx512Vnni) return &kAvx512FusedKernels;
#elif defined(__aarch64__)
  if (set == InstructionSet::kNeon) return &kNeonFusedKernels;
  if (set == InstructionSet::kNeonDot) return &kNeonDotFusedKernels;
#endif
  return nullptr;
}

#ifdef __x86_64__
#define NPUFORGE_TABLE_OF(set, name) \
  ((set) == InstructionSet::kAvx2 ? &kAvx2##name : &kAvx512##name)
#elif defined(__aarch64__)
#define NPUFORGE_TABLE_OF(set, name) (&kNeon##name)
#else
#define NPUFORGE_TABLE_OF(set, name) nullptr
#endif

const LineKernels* line_kernels(InstructionSet set) {
  return fused_kernels(set) ? NPUFORGE_TABLE_OF(set, LineKernels) : nullptr;
}

const WordKernels* word_kernels(InstructionSet set) {
  return fused_kernels(set) ? NPUFORGE_TABLE_OF(set, WordKernels) : nullptr;
}

const RowKernels* row_kernels(InstructionSet set) {
  return fused_kernels(set) ? NPUFORGE_TABLE_OF(set, RowKernels) : nullptr;
}

const ProductKernels* product_kernels(InstructionSet set) {
  return fused_kernels(set) ? NPUFORGE_TABLE_OF(set, ProductKernels) : nullptr;
}

bool is_pointwise(const Window& window) {
  const auto is_identity = [](const WindowAxis& axis) {
    return axis.taps == 1 && axis.stride == 1 && axis.pad_before == 0 && axis.input == axis.output;
  };
  return is_identity(window.rows) && is_identity(window.columns);
}

void copy_rows(ByteRows from, Extent extent, uint8_t* to, size_t stride) {
  constexpr size_t kLongRow = 512;
  if (extent.columns >= kLongRow) {
    for (size_t row = 0; row < extent.rows; ++row)
      std::memcpy(to + row * stride, from.data + row * from.stride, extent.columns);
    return;
  }
  for_each_piece(extent, [=]<size_t kSize>(size_t row, size_t column) {
    std::memcpy(to + row * stride + column, from.data + row * from.stride + column, kSize);
  });
}

Scheduler::Scheduler(Workspace& workspace, double work)
    : workspace_(workspace), threads_(work < kLeastParallelWork ? 1 : workspace.threads()) {}

size_t Scheduler::share_size(size_t channels, size_t pixel_blocks) const {
  const bool pixels_suffice = pixel_blocks % threads_ == 0 || pixel_blocks >= 4 * threads_;
  return base::ceil_div(channels, pixels_suffice ? 1 : threads_);
}

/// Each thread starts on its own stretch of the blocks, whose inputs it most likely wrote itself in
/// the layer before, and then helps the others.
void Scheduler::run_on_threads(size_t blocks, const void* closure, Trampoline call) const {
  struct alignas(64) Cursor {
    size_t next;
  };
  const size_t step = base::ceil_div(blocks, kClaimsPerThread * threads_);
  std::array<Cursor, base::ThreadPool::kMaxThreads> cursors;
  for (size_t owner = 0; owner < threads_; ++owner) cursors[owner].next = blocks * owner / threads_;
  workspace_.pool().parallel_for(std::min(blocks, threads_), [&](size_t /*task*/, int worker) {
    for (size_t turn = 0; turn < threads_; ++turn) {
      const size_t owner = (worker + turn) % threads_;
      const size_t end = blocks * (owner + 1) / threads_;
      const std::atomic_ref next(cursors[owner].next);
      while (next.load(std::memory_order_relaxed) < end) {
        const size_t first = next.fetch_add(step, std::memory_order_relaxed);
        if (first < end)
          call(closure, {first, std::min(first + step, end)}, workspace_.scratch(worker));
      }
    }
  });
}

Partition::Partition(size_t total, size_t largest, size_t granule) : total_(total) {
  const size_t granules = std::max<size_t>(base::ceil_div(total, granule), 1);
  const size_t parts =
      base::ceil_div(granules, std::max<size_t>(base::ceil_div(largest, granule), 1));
  part_size_ = base::ceil_div(granules, parts) * granule;
  parts_ = base::ceil_div(total, part_size_);
}

}  // namespace npuforge::kernels
