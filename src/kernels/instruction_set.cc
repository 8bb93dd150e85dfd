#include "kernels/instruction_set.h"

#include <cstdlib>
#include <string>

#include "base/error.h"

#ifdef __x86_64__
#include <cpuid.h>
#elif defined(__aarch64__)
#include <sys/auxv.h>
#endif

namespace npuforge::kernels {
namespace {

#ifdef __x86_64__
/// Every processor with AVX2 has the other two, but a virtual machine can hide them.
bool has_avx2_fma_and_f16c() {
  constexpr unsigned kWanted = bit_FMA | bit_F16C;
  unsigned features = 0;
  unsigned unused = 0;
  __get_cpuid(1, &unused, &unused, &features, &unused);
  return (features & kWanted) == kWanted && __builtin_cpu_supports("avx2");
}
#endif

}  // namespace

std::string_view name_of(InstructionSet set) {
  constexpr std::string_view kNames[] = {"portable", "avx2", "avx512-vnni", "neon", "neon-dot"};
  return kNames[static_cast<size_t>(set)];
}

std::vector<InstructionSet> supported_instruction_sets() {
  std::vector<InstructionSet> sets{InstructionSet::kPortable};
#ifdef __x86_64__
  static const bool avx2 = has_avx2_fma_and_f16c();
  if (avx2) sets.push_back(InstructionSet::kAvx2);
  if (avx2 && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vnni"))
    sets.push_back(InstructionSet::kAvx512Vnni);
#elif defined(__aarch64__)
  sets.push_back(InstructionSet::kNeon);
  if ((getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0) sets.push_back(InstructionSet::kNeonDot);
#endif
  return sets;
}

bool works_in_half_vectors([[maybe_unused]] InstructionSet set) {
#ifdef __x86_64__
  return set == InstructionSet::kAvx512Vnni && __builtin_cpu_is("amdfam19h");
#else
  return false;
#endif
}

InstructionSet default_instruction_set() {
  const std::vector<InstructionSet> sets = supported_instruction_sets();
  const char* wanted = std::getenv("NPUFORGE_ISA");
  if (wanted == nullptr || *wanted == '\0') return sets.back();
  std::string names;
  for (const InstructionSet set : sets) {
    if (name_of(set) == wanted) return set;
    names += fmt::format(" {}", name_of(set));
  }
  base::reject("NPUFORGE_ISA is '{}', but this processor runs only:{}", wanted, names);
}

}  // namespace npuforge::kernels
