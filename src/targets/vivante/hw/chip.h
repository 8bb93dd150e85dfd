#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace npuforge::vivante {

/// What the kernel driver reports, and what tells one VIP from another.
struct Identity {
  uint64_t model = 0;
  uint64_t revision = 0;
  uint64_t product = 0;
  uint64_t customer = 0;

  bool operator==(const Identity&) const = default;
};

/// See hw/coefficient_format.h.
enum class CoefficientFormat { kPlain, kHuffman, kHuffmanBiasTable };

struct Chip {
  std::string_view target;  ///< as users write it
  std::string_view description;
  Identity identity;
  /// Of the NN cores, 7 or 8. Version 8 has depthwise jobs and a longer multiplier, and takes 128
  /// off each input.
  int generation;
  CoefficientFormat coefficient_format;
  int nn_cores;
  int tp_cores;
  int sram_bytes;
  int input_buffer_depth;   ///< rows of input that an NN core holds
  int accumulator_depth;    ///< rows of sums that an NN core holds
  int max_run_length_bits;  ///< of the plain format

  bool is_v8() const { return generation == 8; }
  /// What the NN cores take off an input byte before they multiply it.
  int input_offset() const { return is_v8() ? 128 : 0; }
};

/// Those that the compiler and the driver serve.
std::span<const Chip> chips();

/// Both also know the S905D3, whose vendor files run on the simulator. Null if there is none.
const Chip* find_chip(std::string_view target);
const Chip* find_chip_of_customer(uint64_t customer);

}  // namespace npuforge::vivante
