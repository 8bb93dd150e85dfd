// GGUF's tensor types. Each stores a row as blocks of a fixed number of weights.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace npuforge::gguf {

struct BlockType {
  uint32_t number;
  std::string_view name;
  int weights;  ///< in one block
  int bytes;
  void (*decode)(const uint8_t* block, float* weights);  ///< null if it can only be listed
};

/// Null if there is no such type.
const BlockType* find_block_type(uint32_t number);
const BlockType* find_block_type(std::string_view name);

/// Fills `weights`, a whole number of blocks.
void decode(const BlockType& type, const uint8_t* blocks, std::span<float> weights);

/// A block of Q4_0, Q4_1 or Q8_0: weight i is scale * codes[i] + minimum.
struct LinearBlock {
  float scale = 0;
  float minimum = 0;
  int8_t codes[32] = {};
};

LinearBlock unpack_q4_0(const uint8_t* block);
LinearBlock unpack_q4_1(const uint8_t* block);
LinearBlock unpack_q8_0(const uint8_t* block);

}  // namespace npuforge::gguf
