// Copies an operator's options out of a file's tables. Private to the importer.
#pragma once

#include <vector>

#include "base/bytes.h"
#include "formats/tflite/stored_operator.h"
#include "tflite_generated.h"

namespace npuforge::tflite {

/// A copy of a vector that may be absent and, in old files, unaligned.
template <typename T>
std::vector<T> values_of(const flatbuffers::Vector<T>* vector) {
  if (!vector) return {};
  return base::values_of<T>({vector->Data(), vector->size() * sizeof(T)});
}

/// Empty if it has none, or of a kind that no reader needs.
Options options_of(const file::Operator& op);

}  // namespace npuforge::tflite
