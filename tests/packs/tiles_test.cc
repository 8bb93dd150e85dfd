#include "llm/pack/tiles.h"

#include <cmath>

#include "base/file.h"
#include "formats/gguf/blocks.h"
#include "llm/pack/matrix.h"
#include "numeric/float16.h"
#include "support/random.h"
#include "support/testing.h"

namespace npuforge::llm {
namespace {

using enum TileFormat;
using enum CodeOrder;
using Bytes = std::vector<uint8_t>;

Bytes vector_file(const std::string& name) {
  return base::values_of<uint8_t>(base::map_file(test::shared_path("packs/tiles/" + name)).view());
}

std::vector<float> decoded(const Matrix& matrix) {
  std::vector<float> weights(matrix.rows * matrix.columns);
  decode_rows(matrix, 0, weights);
  return weights;
}

/// MXFP4 as the OCP specification defines it: a sign, two bits of exponent and one of mantissa.
gguf::LinearBlock unpack_mxfp4(const uint8_t* block) {
  gguf::LinearBlock linear{.scale = std::ldexp(0.5F, block[0] - 127)};
  for (int i = 0; i < kGroupSize; ++i) {
    const int bits = block[1 + i % 16] >> (i / 16 * 4);
    const int exponent = bits >> 1 & 3;
    const int twice = exponent == 0 ? bits & 1 : (2 + (bits & 1)) << (exponent - 1);
    linear.codes[i] = static_cast<int8_t>((bits & 8) != 0 ? -twice : twice);
  }
  return linear;
}

struct Vector {
  std::string name;
  int64_t rows;
  int64_t columns;
  TileFormat format;
  gguf::LinearBlock (*unpack)(const uint8_t*);
};

const Vector kVectors[] = {
    {"q4_1", 64, 512, kQ4Offset, gguf::unpack_q4_1},
    {"q4_1_padded", 32, 576, kQ4Offset, gguf::unpack_q4_1},
    {"q4_1_rounding", 32, 256, kQ4Offset, gguf::unpack_q4_1},
    {"q4_0", 64, 512, kQ4Signed, gguf::unpack_q4_0},
    {"q4_1_c128", 64, 256, kQ4Narrow, gguf::unpack_q4_1},
    {"q8_5120", 64, 256, kQ8Narrow, gguf::unpack_q8_0},
    {"q8_8704", 64, 512, kQ8, gguf::unpack_q8_0},
    {"mxfp4", 64, 256, kMxfp4, unpack_mxfp4},
};

/// Tile by tile, the groups of a vector's GGUF blocks, packed.
Bytes packed(const Vector& vector, CodeOrder order) {
  const Bytes blocks = vector_file(vector.name + ".ggml");
  const int64_t in_row = vector.columns / kGroupSize;
  const size_t block_bytes = blocks.size() / (vector.rows * in_row);
  const TileLayout& layout = layout_of(vector.format);
  Bytes tiles;
  for (int64_t top = 0; top < vector.rows; top += layout.rows) {
    for (int64_t left = 0; left < in_row; left += layout.groups_in_row()) {
      std::vector<Group> groups(layout.groups());
      for (int i = 0; i < layout.groups(); ++i) {
        const int64_t row = top + i / layout.groups_in_row();
        const int64_t column = left + i % layout.groups_in_row();
        if (column >= in_row) continue;
        const gguf::LinearBlock block =
            vector.unpack(&blocks[(row * in_row + column) * block_bytes]);
        groups[i] = {block.scale, block.minimum, std::to_array(block.codes)};
      }
      tiles.resize(tiles.size() + layout.bytes);
      pack_tile(vector.format, order, groups, &tiles[tiles.size() - layout.bytes]);
    }
  }
  return tiles;
}

Matrix matrix_of(const Vector& vector, const Bytes& tiles) {
  return {.rows = vector.rows, .columns = vector.columns, .format = vector.format, .bytes = tiles};
}

class TileVectors : public test::SharedDataTest {};

TEST_F(TileVectors, DecodeExactly) {
  for (const Vector& vector : kVectors) {
    if (vector.name == "q4_1_rounding") continue;
    const Bytes tiles = vector_file(vector.name + ".tiles");
    EXPECT_EQ(decoded(matrix_of(vector, tiles)),
              base::values_of<float>(vector_file(vector.name + ".f32")))
        << vector.name;
  }
}

TEST_F(TileVectors, PackToTheConvertersBytes) {
  for (const Vector& vector : kVectors) {
    Bytes expected = vector_file(vector.name + ".tiles");
    // MXFP4 has a code for -0, which a Group's integers do not.
    const TileLayout& layout = layout_of(vector.format);
    for (int at = 0; vector.format == kMxfp4 && at < std::ssize(expected); ++at) {
      if (at % layout.bytes < layout.codes_at) continue;
      if ((expected[at] & 0x0F) == 0x08) expected[at] &= 0xF0;
      if ((expected[at] & 0xF0) == 0x80) expected[at] &= 0x0F;
    }
    EXPECT_EQ(packed(vector, kHalves), expected) << vector.name;
  }
}

TEST_F(TileVectors, AnyRunOfRowsDecodesAlike) {
  const Bytes tiles = vector_file("q4_0.tiles");
  const auto expected = base::values_of<float>(vector_file("q4_0.f32"));
  test::for_all_seeds(20, [&](test::Random& random) {
    const int64_t first = random.between(0, 63);
    std::vector<float> weights(int64_t{512} * random.between(1, static_cast<int>(64 - first)));
    decode_rows(matrix_of(kVectors[3], tiles), first, weights);
    EXPECT_TRUE(std::equal(weights.begin(), weights.end(), expected.begin() + 512 * first));
  });
}

TEST_F(TileVectors, TheDataTellsTheFormatAndTheOrder) {
  for (const Vector& vector : kVectors) {
    if (vector.format != kQ4Offset && vector.format != kQ4Signed && vector.format != kQ8) continue;
    for (const CodeOrder order : {kHalves, kColumns}) {
      const Bytes tiles = packed(vector, order);
      Matrix guess = matrix_of(vector, tiles);
      if (guess.format == kQ4Signed) guess.format = kQ4Offset;
      const Matrix found = resolve_format(guess);
      EXPECT_EQ(found.format, vector.format) << vector.name;
      EXPECT_EQ(found.order, order) << vector.name;
    }
  }
}

TEST(Tiles, WeightsOfOneSignKeepTheirFormat) {
  test::Random random(0);
  for (const TileFormat format : {kQ4Signed, kQ4Offset}) {
    const int lowest = format == kQ4Signed ? -8 : 0;
    const int highest = format == kQ4Signed ? 0 : 15;
    std::vector<Group> groups(layout_of(format).groups(), Group{.scale = 1});
    for (Group& group : groups) {
      for (int8_t& code : group.codes) code = static_cast<int8_t>(random.between(lowest, highest));
      group.codes[3] = static_cast<int8_t>(lowest);
      group.codes[9] = static_cast<int8_t>(highest);
    }
    Bytes tile(layout_of(format).bytes);
    pack_tile(format, kHalves, groups, tile.data());
    EXPECT_EQ(resolve_format({.rows = 32, .columns = 256, .bytes = tile}).format, format);
  }
}

/// The formats that no converter's output is at hand for, each spelled out from its description.
float described_weight(TileFormat format, const Bytes& tile, size_t r, size_t c) {
  const auto bfloat = [&](size_t at) {
    return numeric::from_bfloat16(base::load<uint16_t>(&tile[at]));
  };
  const auto nibble = [&](size_t at, size_t e) {
    return static_cast<float>(tile[at + e / 2] >> (e % 2 * 4) & 15);
  };
  const auto signed_nibble = [&](size_t at, size_t e) {
    return nibble(at, e) - (nibble(at, e) > 7 ? 16.0F : 0);
  };
  const auto byte = [&](size_t at) { return static_cast<float>(base::load<int8_t>(&tile[at])); };
  const size_t i = 32 * (c / 32) + r;
  const size_t sixteen = 16 * (c / 32) + r;
  switch (format) {
    case kQ4ZeroPoint:
      return bfloat(2 * i) *
             (nibble(1024, 4096 * (r / 16) + 16 * c + r % 16) - bfloat(512 + 2 * i));
    case kQ8:
      return bfloat(2 * i) * byte(512 + 32 * c + r);
    case kQ4TwoLevel:
      return bfloat(4608 + 2 * r) * static_cast<float>(tile[i]) * nibble(512, 32 * c + r) +
             bfloat(4672 + 2 * r) * static_cast<float>(tile[256 + i]);
    case kQ4Compact:
      return bfloat(2 * i) * signed_nibble(512, 32 * c + r);
    case kQ8Offset:
      return bfloat(2 * i) * byte(1024 + 32 * c + r) + bfloat(512 + 2 * i);
    case kQ4SixteenRows:
      return bfloat(2 * sixteen) * signed_nibble(256, 16 * c + r);
    default:
      return bfloat(2 * sixteen) * byte(256 + 16 * c + r);
  }
}

/// Any bytes, but each pair of them is a bfloat16 of a moderate size where one is stored.
Bytes random_tile(TileFormat format, test::Random& random) {
  const TileLayout& layout = layout_of(format);
  Bytes tile = random.bytes(layout.bytes);
  const bool at_end = format == kQ4TwoLevel;
  for (int at = at_end ? 4608 : 0; at < (at_end ? layout.bytes : layout.codes_at); at += 2)
    tile[at + 1] = (tile[at + 1] & 0x80) | 0x3F;
  // A row's factors are the smallest that reach all its groups.
  if (at_end) std::fill_n(tile.begin() + 224, 64, 255);
  return tile;
}

TEST(Tiles, FollowTheirDescriptionsAndPackBackToTheSameBytes) {
  test::for_all_seeds(3, [](test::Random& random) {
    for (const TileFormat format :
         {kQ4ZeroPoint, kQ8, kQ4TwoLevel, kQ4Compact, kQ8Offset, kQ4SixteenRows, kQ8SixteenRows}) {
      const TileLayout& layout = layout_of(format);
      const CodeOrder order = format == kQ8 ? kColumns : layout.usual_order;
      const Bytes tile = random_tile(format, random);
      std::vector<float> expected;
      for (int i = 0; i < layout.rows * 256; ++i)
        expected.push_back(described_weight(format, tile, i / 256, i % 256));
      EXPECT_EQ(decoded({layout.rows, 256, Storage::kTiles, format, order, tile}), expected)
          << layout.name;

      std::vector<Group> groups(layout.groups());
      unpack_tile(format, order, tile.data(), groups);
      Bytes again(tile.size());
      pack_tile(format, order, groups, again.data());
      EXPECT_EQ(again, tile) << layout.name;
    }
  });
}

}  // namespace
}  // namespace npuforge::llm
