#include "kernels/language/language_kernels.h"

#include <cstdlib>
#include <vector>

#include "kernels/instruction_set.h"
#include "kernels/language/tables.h"

namespace npuforge::kernels {
namespace {

std::vector<const LanguageKernels*> detect_tables() {
  std::vector<const LanguageKernels*> tables{&kPortableLanguageKernels};
#ifdef __x86_64__
  if (supported_instruction_sets().back() == InstructionSet::kPortable) return tables;
  tables.push_back(&kAvx2LanguageKernels);
  if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vnni")) {
    tables.push_back(&kAvx512LanguageKernels);
  }
#elif defined(__aarch64__)
  tables.push_back(&kNeonLanguageKernels);
  if (supported_instruction_sets().back() == InstructionSet::kNeonDot) {
    tables.push_back(&kNeonDotLanguageKernels);
  }
#endif
  return tables;
}

}  // namespace

std::span<const LanguageKernels* const> supported_language_kernels() {
  static const std::vector<const LanguageKernels*> tables = detect_tables();
  return tables;
}

const LanguageKernels& default_language_kernels() {
  const auto tables = supported_language_kernels();
  const char* wanted = std::getenv("NPUFORGE_ISA");
  for (const LanguageKernels* table : tables) {
    if (wanted != nullptr && table->name == wanted) return *table;
  }
  default_instruction_set();  // Refuses a name that nothing answers to.
  return *tables.back();
}

}  // namespace npuforge::kernels
