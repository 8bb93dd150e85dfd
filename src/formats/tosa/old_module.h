// A file from before TOSA 1.0 on its way to becoming a Module.
#pragma once

#include <unordered_map>

#include "formats/tosa/fields.h"
#include "formats/tosa/old_numbers.h"

namespace npuforge::tosa {

struct OldOperator {
  uint32_t number;
  uint8_t tag;
  Fields table;  ///< absent unless it is this operator's kind
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
};

/// A block of the Module, which has its values but no operators yet.
struct OldBlock {
  Block* block;
  std::vector<OldOperator> operators;
};

/// Finds values by name: a block's own, or else those that it may capture from another.
class ValueIndex {
 public:
  /// The blocks' values must stay where they are.
  explicit ValueIndex(const std::vector<OldBlock>& blocks);

  /// Null if there is none.
  Value* find(size_t block, const std::string& name) const;

 private:
  using ByName = std::unordered_map<std::string_view, Value*>;

  std::vector<ByName> own_;
  ByName all_;
};

/// Turns DIM and the arithmetic on shapes into CONST_SHAPE.
void fold_shapes(std::vector<OldBlock>& blocks, const ValueIndex& values, FlatFile& file);

/// Gives the blocks, which are those of `module`, their operators in the form of 1.0.
void upgrade(Module& module, std::vector<OldBlock> blocks, Layout layout, FlatFile& file);

}  // namespace npuforge::tosa
