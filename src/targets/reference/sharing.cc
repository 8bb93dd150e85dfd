#include "targets/reference/sharing.h"

#include "base/arithmetic.h"

namespace npuforge::reference {

runtime::HostKernel share(RangeKernel kernel, base::ThreadPool* pool) {
  constexpr size_t kValuesPerTask = 1 << 14;
  const size_t step = base::ceil_div(kValuesPerTask, kernel.values_per_item);
  return [kernel = std::move(kernel), pool, step](const runtime::Operands& operands) {
    if (!pool || pool->threads() == 1 || kernel.items <= step)
      return kernel.compute(operands, {0, kernel.items});
    pool->parallel_for(base::ceil_div(kernel.items, step), [&](size_t task, int /*worker*/) {
      kernel.compute(operands, {task * step, std::min((task + 1) * step, kernel.items)});
    });
  };
}

}  // namespace npuforge::reference
