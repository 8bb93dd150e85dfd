#include "formats/gguf/blocks.h"

#include "base/bytes.h"
#include "numeric/float16.h"

namespace npuforge::gguf {
namespace {

float half_at(const uint8_t* at) { return numeric::from_float16(base::load<uint16_t>(at)); }

/// Field `index` of `bits` bits. Fields fill the lowest bits of `run` bytes, then the next bits of
/// the same bytes, and move on to the next run when these are full. All of GGUF's types pack so.
int field(const uint8_t* bytes, int bits, int run, int index) {
  const int in_run = run * 8 / bits;
  const int byte = index / in_run * run + index % run;
  return bytes[byte] >> (index % in_run / run * bits) & ((1 << bits) - 1);
}

float times(float scale, int code) { return scale * static_cast<float>(code); }

void decode_f32(const uint8_t* block, float* weights) { *weights = base::load<float>(block); }
void decode_f16(const uint8_t* block, float* weights) { *weights = half_at(block); }
void decode_bf16(const uint8_t* block, float* weights) {
  *weights = numeric::from_bfloat16(base::load<uint16_t>(block));
}

template <LinearBlock (*Unpack)(const uint8_t*)>
void decode_linear(const uint8_t* block, float* weights) {
  const LinearBlock linear = Unpack(block);
  for (int i = 0; i < 32; ++i) weights[i] = times(linear.scale, linear.codes[i]) + linear.minimum;
}

/// Four bytes of fifth bits, then the nibbles.
int five_bits(const uint8_t* codes, int i) {
  return field(codes, 1, 1, i) << 4 | field(codes + 4, 4, 16, i);
}

void decode_q5_0(const uint8_t* block, float* weights) {
  const float scale = half_at(block);
  for (int i = 0; i < 32; ++i) weights[i] = times(scale, five_bits(block + 2, i) - 16);
}

void decode_q5_1(const uint8_t* block, float* weights) {
  const float scale = half_at(block);
  const float minimum = half_at(block + 2);
  for (int i = 0; i < 32; ++i) weights[i] = times(scale, five_bits(block + 4, i)) + minimum;
}

/// 16 bytes that each hold a scale and a minimum for 16 weights; the codes; their two factors.
void decode_q2_k(const uint8_t* block, float* weights) {
  const float scale = half_at(block + 80);
  const float minimum = half_at(block + 82);
  for (int i = 0; i < 256; ++i) {
    const int pair = block[i / 16];
    weights[i] =
        times(times(scale, pair & 15), field(block + 16, 2, 32, i)) - times(minimum, pair >> 4);
  }
}

/// Third bits; the other two; the low four and the high two bits of 16 scales; their factor.
void decode_q3_k(const uint8_t* block, float* weights) {
  const float factor = half_at(block + 108);
  for (int i = 0; i < 256; ++i) {
    const int scale = field(block + 104, 2, 4, i / 16) << 4 | field(block + 96, 4, 8, i / 16);
    const int code = field(block, 1, 32, i) << 2 | field(block + 32, 2, 32, i);
    weights[i] = times(times(factor, scale - 32), code - 4);
  }
}

/// Two factors, and 12 bytes with a 6-bit scale and minimum for each 32 weights. The first four of
/// each kind have a byte to themselves, whose spare bits top up the nibbles of the last four.
template <typename Code>
void decode_two_level(const uint8_t* block, float* weights, Code code) {
  const uint8_t* packed = block + 4;
  for (int group = 0; group < 8; ++group) {
    const auto six_bits = [&](int kind) {
      const int own = packed[4 * kind + group % 4];
      return group < 4 ? own & 63 : (own >> 6) << 4 | (packed[4 + group] >> 4 * kind & 15);
    };
    const float scale = times(half_at(block), six_bits(0));
    const float minimum = times(half_at(block + 2), six_bits(1));
    for (int i = 32 * group; i < 32 * (group + 1); ++i)
      weights[i] = times(scale, code(i)) - minimum;
  }
}

void decode_q4_k(const uint8_t* block, float* weights) {
  decode_two_level(block, weights, [&](int i) { return field(block + 16, 4, 32, i); });
}

void decode_q5_k(const uint8_t* block, float* weights) {
  decode_two_level(block, weights, [&](int i) {
    return field(block + 16, 1, 32, i) << 4 | field(block + 48, 4, 32, i);
  });
}

/// The low four and the high two bits of the codes; 16 int8 scales; their factor.
void decode_q6_k(const uint8_t* block, float* weights) {
  const float factor = half_at(block + 208);
  for (int i = 0; i < 256; ++i) {
    const int code = field(block + 128, 2, 32, i) << 4 | field(block, 4, 64, i);
    weights[i] = times(times(factor, base::load<int8_t>(block + 192 + i / 16)), code - 32);
  }
}

constexpr BlockType kTypes[] = {
    {0, "F32", 1, 4, decode_f32},
    {1, "F16", 1, 2, decode_f16},
    {2, "Q4_0", 32, 18, decode_linear<unpack_q4_0>},
    {3, "Q4_1", 32, 20, decode_linear<unpack_q4_1>},
    {6, "Q5_0", 32, 22, decode_q5_0},
    {7, "Q5_1", 32, 24, decode_q5_1},
    {8, "Q8_0", 32, 34, decode_linear<unpack_q8_0>},
    {10, "Q2_K", 256, 84, decode_q2_k},
    {11, "Q3_K", 256, 110, decode_q3_k},
    {12, "Q4_K", 256, 144, decode_q4_k},
    {13, "Q5_K", 256, 176, decode_q5_k},
    {14, "Q6_K", 256, 210, decode_q6_k},
    {15, "Q8_K", 256, 292},
    {16, "IQ2_XXS", 256, 66},
    {17, "IQ2_XS", 256, 74},
    {18, "IQ3_XXS", 256, 98},
    {19, "IQ1_S", 256, 50},
    {20, "IQ4_NL", 32, 18},
    {21, "IQ3_S", 256, 110},
    {22, "IQ2_S", 256, 82},
    {23, "IQ4_XS", 256, 136},
    {24, "I8", 1, 1},
    {25, "I16", 1, 2},
    {26, "I32", 1, 4},
    {27, "I64", 1, 8},
    {28, "F64", 1, 8},
    {29, "IQ1_M", 256, 56},
    {30, "BF16", 1, 2, decode_bf16},
    {34, "TQ1_0", 256, 54},
    {35, "TQ2_0", 256, 66},
    {39, "MXFP4", 32, 17},
};

}  // namespace

const BlockType* find_block_type(uint32_t number) {
  for (const BlockType& type : kTypes) {
    if (type.number == number) return &type;
  }
  return nullptr;
}

const BlockType* find_block_type(std::string_view name) {
  for (const BlockType& type : kTypes) {
    if (type.name == name) return &type;
  }
  return nullptr;
}

void decode(const BlockType& type, const uint8_t* blocks, std::span<float> weights) {
  for (size_t i = 0; i < weights.size(); i += type.weights, blocks += type.bytes) {
    type.decode(blocks, &weights[i]);
  }
}

LinearBlock unpack_q4_0(const uint8_t* block) {
  LinearBlock linear{.scale = half_at(block)};
  for (int i = 0; i < 32; ++i)
    linear.codes[i] = static_cast<int8_t>(field(block + 2, 4, 16, i) - 8);
  return linear;
}

LinearBlock unpack_q4_1(const uint8_t* block) {
  LinearBlock linear{.scale = half_at(block), .minimum = half_at(block + 2)};
  for (int i = 0; i < 32; ++i) linear.codes[i] = static_cast<int8_t>(field(block + 4, 4, 16, i));
  return linear;
}

LinearBlock unpack_q8_0(const uint8_t* block) {
  LinearBlock linear{.scale = half_at(block)};
  std::memcpy(linear.codes, block + 2, sizeof linear.codes);
  return linear;
}

}  // namespace npuforge::gguf
