#include "llm/model/matrix_product.h"

#include <cmath>

#include "tiny_packs.h"

namespace npuforge::llm {
namespace {

/// Scales are powers of two and minima small multiples of them, which every format holds exactly.
Matrix random_matrix(test::Random& random, int64_t columns, std::vector<uint8_t>& bytes) {
  Matrix matrix{.rows = 32 * random.between(1, 3), .columns = columns};
  matrix.format =
      static_cast<TileFormat>(random.between(0, static_cast<int>(TileFormat::kQ8SixteenRows)));
  matrix.order = random.one_of({CodeOrder::kHalves, CodeOrder::kColumns});
  const TileLayout& layout = layout_of(matrix.format);
  bytes = random.bytes(matrix.rows / layout.rows * matrix.tiles_in_row() * layout.bytes);
  std::vector<Group> groups(layout.groups());
  for (size_t tile = 0; tile < bytes.size(); tile += layout.bytes) {
    unpack_tile(matrix.format, matrix.order, &bytes[tile], groups);
    const bool has_minima = !layout.signed_codes || matrix.format == TileFormat::kQ8Offset;
    for (Group& group : groups) {
      group.scale = std::ldexp(1.F, random.between(-3, 0) - layout.code_bits);
      group.minimum = has_minima ? group.scale * static_cast<float>(random.between(-8, 0)) : 0;
    }
    pack_tile(matrix.format, matrix.order, groups, &bytes[tile]);
    if (matrix.format == TileFormat::kQ4TwoLevel) {
      // Packing chose the rows' factors, the tile's last 64 numbers, freely.
      constexpr uint16_t kTwoToTheMinus12 = (127 - 12) << 7;
      for (int at = layout.bytes - 128; at < layout.bytes; at += 2) {
        base::store(&bytes[tile + at], kTwoToTheMinus12);
      }
    }
  }
  matrix.bytes = bytes;
  return matrix;
}

TEST(MatrixProduct, PanelsAgreeWithPlainDecodingInEveryFormat) {
  test::for_all_seeds(150, [](test::Random& random) {
    const int64_t columns = random.one_of({32, 40, 192, 256, 288, 576});
    std::vector<std::vector<uint8_t>> bytes(random.between(1, 3));
    std::vector<Matrix> parts;
    size_t rows = 0;
    for (std::vector<uint8_t>& storage : bytes) {
      rows += parts.emplace_back(random_matrix(random, columns, storage)).rows;
    }

    // Whole numbers that reach 127 in each group lose nothing to quantisation.
    const size_t tokens = random.between(1, 8);
    std::vector<float> input(tokens * columns);
    for (size_t i = 0; i < input.size(); ++i) {
      input[i] = static_cast<float>(i % columns % 32 == 0 ? 127 : random.between(-127, 127));
    }

    base::ThreadPool pool(random.between(1, 3));
    std::vector<float> expected(tokens * rows);
    make_plain_engine(pool)->prepare(parts, 0)->multiply(input.data(), tokens, expected.data());
    for (const kernels::LanguageKernels* table : kernels::supported_language_kernels()) {
      std::vector<float> actual(expected.size());
      make_panel_engine(pool, *table, {})
          ->prepare(parts, 0)
          ->multiply(input.data(), tokens, actual.data());
      for (size_t i = 0; i < actual.size(); ++i) {
        ASSERT_NEAR(actual[i], expected[i], 0.01) << table->name << " at " << i;
      }
    }
  });
}

TEST(MatrixProduct, SensitivePartsKeepTwiceTheBitsOfTheirInput) {
  test::for_all_seeds(40, [](test::Random& random) {
    const int64_t columns = random.one_of({32, 40, 288});
    std::vector<uint8_t> bytes;
    const Matrix matrix = random_matrix(random, columns, bytes);
    const Matrix parts[] = {matrix, matrix};
    const size_t tokens = random.between(1, 8);
    const std::vector<float> input = test::random_floats(random, tokens * columns);
    base::ThreadPool pool(random.between(1, 3));
    std::vector<float> expected(tokens * 2 * matrix.rows);
    std::vector<float> actual(expected.size());
    make_plain_product(pool, parts)->multiply(input.data(), tokens, expected.data());
    make_panel_engine(pool, kernels::default_language_kernels(), {})
        ->prepare(parts, 1)
        ->multiply(input.data(), tokens, actual.data());

    double errors[2] = {};
    for (size_t i = 0; i < actual.size(); ++i) {
      errors[i / matrix.rows % 2] += std::abs(actual[i] - expected[i]);
    }
    ASSERT_LE(errors[0], errors[1] / 50);
  });
}

}  // namespace
}  // namespace npuforge::llm
