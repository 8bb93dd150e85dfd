// The simulator reads features and weights straight from memory, so without these checks it would
// run programs that a chip cannot.
#include "base/error.h"
#include "targets/rockchip/sim/convolution.h"

namespace npuforge::rockchip {

void check_cbuf(const Snapshot& registers) {
  const int64_t data_banks = registers[cna::data_banks];
  const int64_t weight_banks = registers[cna::weight_banks];
  if (data_banks + weight_banks != kBanks || weight_banks == 0) {
    base::reject("the CBUF's {} banks cannot be split into {} for data and {} for weights", kBanks,
                 data_banks, weight_banks);
  }

  // With packed input the field counts the pixels of the whole tile.
  const bool packed = registers.is_set(cna::packed_input);
  const int64_t width = registers[cna::input_width];
  const int64_t rows = registers[cna::input_height];
  const auto type = static_cast<Precision>(registers[cna::precision]);
  const int64_t atoms = surfaces_of(registers[cna::channels], type);
  const int64_t entries = registers[cna::entries_per_row];
  const int64_t needed = packed ? width * rows : entries_per_row(width, atoms);
  // The field is the pitch of rows, and the vendor sets it to 0 to repeat a single one.
  if (entries < needed && (packed || rows > 1)) {
    base::reject("{} = {}, but the tile needs {} in the CBUF", name_of(cna::entries_per_row),
                 entries, needed);
  }
  const int64_t data_bytes =
      std::max(entries, needed) *
      (packed ? packed_pixel_bytes(registers[cna::packed_channels] % 4 + 1, type)
              : rows * kEntryAtoms * kAtomBytes);
  if (data_bytes > data_banks * kBankBytes) {
    base::reject("the tile takes {} CBUF banks, but {} = {}",
                 base::ceil_div(data_bytes, kBankBytes), name_of(cna::data_banks), data_banks);
  }

  // Weights may stream through their banks, but only kernel by kernel.
  const int64_t kernel_bytes = registers[cna::kernel_bytes];
  if (!registers.is_set(core::depthwise) && kernel_bytes > weight_banks * kBankBytes) {
    base::reject("one kernel takes {} CBUF banks, but {} = {}",
                 base::ceil_div(kernel_bytes, kBankBytes), name_of(cna::weight_banks),
                 weight_banks);
  }
}

}  // namespace npuforge::rockchip
