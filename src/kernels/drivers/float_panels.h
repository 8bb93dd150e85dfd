#pragma once

#include "kernels/drivers/support.h"
#include "kernels/general_convolution.h"

namespace npuforge::kernels {

/// Of a set that has them. Finding them allocates, so a kernel does it when it is made.
struct ProductTables {
  explicit ProductTables(InstructionSet set)
      : products(*product_kernels(set)), rows(*row_kernels(set)) {}

  const ProductKernels& products;
  const RowKernels& rows;
};

/// Lays out the right matrix of an IndexedProduct.
class FloatPanels {
 public:
  FloatPanels(size_t steps, size_t columns, ProductTables loops)
      : steps_(steps), columns_(columns), loops_(loops) {}

  size_t bytes() const { return offset_of(base::round_up(columns_, loops_.products.lanes)); }
  /// Of the panel that starts with `column`.
  size_t offset_of(size_t column) const { return column * steps_ * sizeof(float); }

  /// From [step][column].
  void pack_rows(ByteRows from, uint8_t* to) const;
  /// From [column][step].
  void pack_columns(ByteRows from, uint8_t* to) const;

 private:
  void for_each_panel(uint8_t* to, const auto& pack) const;

  size_t steps_;
  size_t columns_;
  ProductTables loops_;
};

/// One float for each output channel, padded to whole vectors.
PackedArray<uint8_t> biases_of(const GeneralConvolution& c, const ConstantOperands& constants);

/// 0, `stride`, twice that and so on: the offsets of a plain matrix's rows or steps.
std::vector<uint32_t> even_offsets(size_t count, size_t stride);

}  // namespace npuforge::kernels
