// Where the elements of A and C are in C = A x B.
#pragma once

#include <cstddef>
#include <cstdint>

namespace npuforge::rockchip {

/// A row is a series of atoms, the last of which may be cut short. No alignment is needed.
template <typename Byte>
struct MatrixView {
  static constexpr size_t kAtomBytes = 16;

  Byte* data = nullptr;
  size_t row_pitch = 0;
  size_t atom_pitch = kAtomBytes;

  /// [row][column]
  static MatrixView dense(Byte* data, size_t row_bytes) { return {data, row_bytes}; }
  /// [atom][row][column in atom], as the NPU has it.
  static MatrixView native(Byte* data, size_t rows) {
    return {data, kAtomBytes, rows * kAtomBytes};
  }

  Byte* atom(size_t row, size_t index) const { return data + row * row_pitch + index * atom_pitch; }
  MatrixView from_row(size_t row) const { return {atom(row, 0), row_pitch, atom_pitch}; }
  MatrixView from_atom(size_t index) const { return {atom(0, index), row_pitch, atom_pitch}; }
};

using MatrixSource = MatrixView<const uint8_t>;
using MatrixDestination = MatrixView<uint8_t>;

/// Copies the first `row_bytes` of each row.
void copy_rows(MatrixSource from, MatrixDestination to, size_t rows, size_t row_bytes);

}  // namespace npuforge::rockchip
