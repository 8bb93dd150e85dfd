#include "targets/rockchip/matmul/matrix_view.h"

#include <algorithm>
#include <cstring>

namespace npuforge::rockchip {

void copy_rows(MatrixSource from, MatrixDestination to, size_t rows, size_t row_bytes) {
  constexpr size_t kAtomBytes = MatrixSource::kAtomBytes;
  // Four rows of an atom fill a cache line of the native side.
  constexpr size_t kRowsAtOnce = 4;
  const size_t whole = row_bytes / kAtomBytes;
  for (size_t first = 0; first < rows; first += kRowsAtOnce) {
    const size_t end = std::min(rows, first + kRowsAtOnce);
    for (size_t atom = 0; atom < whole; ++atom) {
      for (size_t row = first; row < end; ++row)
        std::memcpy(to.atom(row, atom), from.atom(row, atom), kAtomBytes);
    }
  }
  for (size_t row = 0; row < rows && row_bytes % kAtomBytes != 0; ++row)
    std::memcpy(to.atom(row, whole), from.atom(row, whole), row_bytes % kAtomBytes);
}

}  // namespace npuforge::rockchip
