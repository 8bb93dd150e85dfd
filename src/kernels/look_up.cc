#include "kernels/look_up.h"

#include "kernels/drivers/support.h"

namespace npuforge::kernels {
namespace {

/// In multiply-adds.
constexpr double kWorkPerByte = 2;

void look_up_plainly(const uint8_t* table, const uint8_t* bytes, size_t count, uint8_t* output) {
#pragma GCC unroll 4
  for (size_t i = 0; i < count; ++i) output[i] = table[bytes[i]];
}

class LookUpKernel final : public Kernel {
 public:
  LookUpKernel(const ByteFunction& function, Workspace& workspace, const LineKernels* lines)
      : function_(function),
        loop_(lines ? lines->look_up : look_up_plainly),
        scheduler_(workspace, kWorkPerByte * function.count) {}

  void run(const uint8_t* input, uint8_t* output) const override {
    scheduler_.share(function_.count, 64, [&](Range range, uint8_t* /*scratch*/) {
      loop_(function_.table.data(), input + range.begin, range.size(), output + range.begin);
    });
  }

 private:
  ByteFunction function_;
  decltype(LineKernels::look_up) loop_;
  Scheduler scheduler_;
};

}  // namespace

void look_up(const ByteFunction& function, const uint8_t* input, uint8_t* output) {
  look_up_plainly(function.table.data(), input, function.count, output);
}

std::unique_ptr<Kernel> make_kernel(const ByteFunction& function, Workspace& workspace,
                                    InstructionSet set) {
  return std::make_unique<LookUpKernel>(function, workspace, line_kernels(set));
}

}  // namespace npuforge::kernels
