#include "kernels/language/language_kernels.h"

#include <vector>

#include "kernels/instruction_set.h"
#include "kernels/language/tables.h"

namespace npuforge::kernels {
namespace {

std::vector<const LanguageKernels*> detect_tables() {
  std::vector<const LanguageKernels*> tables{&kPortableLanguageKernels};
  for ([[maybe_unused]] const InstructionSet set : supported_instruction_sets()) {
#ifdef __x86_64__
    if (set == InstructionSet::kAvx2) tables.push_back(&kAvx2LanguageKernels);
    if (set == InstructionSet::kAvx512Vnni) tables.push_back(&kAvx512LanguageKernels);
#elif defined(__aarch64__)
    if (set == InstructionSet::kNeon) tables.push_back(&kNeonLanguageKernels);
    if (set == InstructionSet::kNeonDot) tables.push_back(&kNeonDotLanguageKernels);
#endif
  }
  return tables;
}

}  // namespace

std::span<const LanguageKernels* const> supported_language_kernels() {
  static const std::vector<const LanguageKernels*> tables = detect_tables();
  return tables;
}

const LanguageKernels& default_language_kernels() {
  const auto tables = supported_language_kernels();
  const std::string_view wanted = name_of(default_instruction_set());
  for (const LanguageKernels* table : tables) {
    if (table->name == wanted) return *table;
  }
  return *tables.back();
}

}  // namespace npuforge::kernels
