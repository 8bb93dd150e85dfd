// ONNX's element types and stored tensors, as those of a Graph.
#pragma once

#include "formats/onnx/builder.h"
#include "formats/onnx/external_data.h"

namespace npuforge::onnx {

/// An Error for one that a Graph cannot hold.
ElementType element_type(int64_t code);

/// What a Value of that declared type has: every float is float32.
ElementType computed_type(ElementType declared);

/// `count` values as a byte each. The low half of a packed byte comes first.
base::SharedBytes unpack_four_bits(base::ByteView packed, size_t count, bool is_signed);

class TensorReader {
 public:
  TensorReader(Builder& builder, base::SharedBytes file, Origin origin);

  /// The bytes stay in the mapped file wherever they have the right form.
  Value read(const StoredTensor& stored);

 private:
  base::SharedBytes contents(const StoredTensor& stored, size_t width, size_t size);

  Builder& builder_;
  base::SharedBytes file_;
  ExternalData external_;
};

}  // namespace npuforge::onnx
