#include "targets/vivante/hw/chip.h"

#include <array>

namespace npuforge::vivante {
namespace {

constexpr Chip kS905d3{.target = "s905d3",
                       .description = "Amlogic S905D3 (VIPPico v3)",
                       .identity = {0x8000, 0x7131, 0x08000001, 0x99},
                       .generation = 7,
                       .coefficient_format = CoefficientFormat::kHuffman,
                       .nn_cores = 2,
                       .tp_cores = 1,
                       .sram_bytes = 512 << 10,
                       .input_buffer_depth = 6,
                       .accumulator_depth = 64};

template <typename Matches>
const Chip* find_chip_if(Matches matches) {
  for (const Chip& chip : chips()) {
    if (matches(chip)) return &chip;
  }
  return matches(kS905d3) ? &kS905d3 : nullptr;
}

}  // namespace

std::span<const Chip> chips() {
  static constexpr std::array kChips{
      Chip{.target = "a311d",
           .description = "Amlogic A311D (VIPNano-QI)",
           .identity = {0x8000, 0x7120, 0x45080009, 0x88},
           .generation = 7,
           .coefficient_format = CoefficientFormat::kPlain,
           .nn_cores = 8,
           .tp_cores = 4,
           .sram_bytes = 512 << 10,
           .input_buffer_depth = 12,
           .accumulator_depth = 64,
           .max_run_length_bits = 5},
      Chip{.target = "imx8mp",
           .description = "NXP i.MX 8M Plus (VIPNano-SI+)",
           .identity = {0x8000, 0x8002, 0x05080009, 0x9F},
           .generation = 8,
           .coefficient_format = CoefficientFormat::kHuffmanBiasTable,
           .nn_cores = 6,
           .tp_cores = 3,
           .sram_bytes = 256 << 10,
           .input_buffer_depth = 9,
           .accumulator_depth = 32},
      Chip{.target = "stm32mp25",
           .description = "ST STM32MP25 (GCNanoUltra31 VIP2)",
           .identity = {0x8000, 0x6205, 0x00080003, 0x15},
           .generation = 7,
           .coefficient_format = CoefficientFormat::kHuffman,
           .nn_cores = 2,
           .tp_cores = 1,
           .sram_bytes = 128 << 10,
           .input_buffer_depth = 6,
           .accumulator_depth = 64},
  };
  return kChips;
}

const Chip* find_chip(std::string_view target) {
  return find_chip_if([&](const Chip& chip) { return chip.target == target; });
}

const Chip* find_chip_of_customer(uint64_t customer) {
  return find_chip_if([&](const Chip& chip) { return chip.identity.customer == customer; });
}

}  // namespace npuforge::vivante
