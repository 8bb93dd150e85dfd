#pragma once

#include <string_view>
#include <vector>

namespace npuforge::kernels {

enum class InstructionSet { kPortable, kAvx2, kAvx512Vnni, kNeon, kNeonDot };

/// A set with no table of its own for some job uses AVX2's, if it can.
constexpr bool includes_avx2(InstructionSet set) {
  return set == InstructionSet::kAvx2 || set == InstructionSet::kAvx512Vnni;
}

std::string_view name_of(InstructionSet set);

/// The sets that this processor runs, slowest first.
std::vector<InstructionSet> supported_instruction_sets();

/// Whether this processor takes two turns over each vector of the set, as Zen 4 does with AVX-512.
bool works_in_half_vectors(InstructionSet set);

/// The fastest supported set, or the one that NPUFORGE_ISA names. An unknown or unsupported name
/// is an Error.
InstructionSet default_instruction_set();

}  // namespace npuforge::kernels
