// Prints, as JSON, how many exact multiply-adds one core does in a second when every operand is in
// a register. It knows the x86-64 sets only, and prints an empty object for the others.
#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "kernels/instruction_set.h"

namespace {

#ifdef __x86_64__
constexpr int kSums = 12;
constexpr int kIterations = 200'000;
constexpr int kAttempts = 50;

/// Repeats `step` on sums that do not wait for one another. `\n` in it is the sum's register.
#define NPUFORGE_LOOP(step)                                                                      \
  [] {                                                                                           \
    int left = kIterations;                                                                      \
    asm volatile("vzeroall; 1: .irp n,0,1,2,3,4,5,6,7,8,9,10,11;" step                           \
                 "; .endr; dec %0; jnz 1b; vzeroupper"                                           \
                 : "+r"(left)                                                                    \
                 :                                                                               \
                 : "cc", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", \
                   "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15");                \
  }

double rate(int multiply_adds_per_step, void (*loop)()) {
  double best = 0;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const auto start = std::chrono::steady_clock::now();
    loop();
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    best = std::max(best, 1.0 * multiply_adds_per_step * kSums * kIterations / taken.count());
  }
  return best;
}
#endif

}  // namespace

int main() {
  fmt::print("{{");
#ifdef __x86_64__
  using npuforge::kernels::InstructionSet;
  const InstructionSet set = npuforge::kernels::default_instruction_set();
  if (includes_avx2(set)) {
    const bool wide = set == InstructionSet::kAvx512Vnni;
    const double words = rate(
        16, NPUFORGE_LOOP("vpmaddwd %%ymm14,%%ymm15,%%ymm13; vpaddd %%ymm13,%%ymm\\n,%%ymm\\n"));
    const double bytes =
        wide ? rate(64, NPUFORGE_LOOP("vpdpbusd %%zmm14,%%zmm15,%%zmm\\n")) : words;
    const double floats = wide ? rate(16, NPUFORGE_LOOP("vfmadd231ps %%zmm14,%%zmm15,%%zmm\\n"))
                               : rate(8, NPUFORGE_LOOP("vfmadd231ps %%ymm14,%%ymm15,%%ymm\\n"));
    fmt::print(R"("8-bit": {}, "int16x8": {}, "float32": {})", bytes, words, floats);
  }
#endif
  fmt::print("}}\n");
}
