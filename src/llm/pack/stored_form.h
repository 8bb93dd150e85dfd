// What a tensor's type and shape, in a header, say about the matrix that it holds.
#pragma once

#include <optional>

#include "llm/pack/matrix.h"
#include "llm/pack/survey.h"

namespace npuforge::llm {

/// A size of 0 stands for any.
struct Extent {
  int64_t rows = 0;
  int64_t columns = 0;
};

/// For floats, and not for tiles or integers.
std::optional<Storage> plain_storage(const StoredTensor& tensor);

/// The values of a tensor of floats.
std::vector<float> values_of(const StoredTensor& tensor);

bool is_tiled(const Survey& survey, const StoredTensor& tensor);

/// The format of a tiled tensor, if its layout is known. kQ4Offset also stands for kQ4Signed, which
/// only the data can tell from it. `columns` may be 0.
std::optional<TileFormat> tile_format(const StoredTensor& tensor, int64_t columns);

/// The rows of a matrix that has `columns` columns; 0 if its shape allows none.
int64_t rows_of(const Survey& survey, const StoredTensor& tensor, int64_t columns);

/// Whether the tensor can be a matrix of that extent.
bool holds(const Survey& survey, const StoredTensor& tensor, Extent extent);

}  // namespace npuforge::llm
