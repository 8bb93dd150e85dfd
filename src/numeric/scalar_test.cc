#include "numeric/scalar.h"

#include <bit>
#include <cmath>

#include "npuforge/short_floats.h"
#include "numeric/element_type.h"
#include "support/random.h"
#include "support/testing.h"

namespace npuforge::numeric {
namespace {

using enum ElementType;
using test::rejects;

constexpr ElementType kScalarTypes[] = {kBool,  kInt8,   kUint8,   kInt16,    kUint16,
                                        kInt32, kUint32, kFloat32, kBfloat16, kFloat16};

TEST(Scalar, IsTheBitsOfItsType) {
  const struct {
    ElementType type;
    double value;
    uint32_t word;
  } cases[] = {
      {kFloat32, 2.5, 0x40200000},   {kFloat32, -0.0, 0x80000000},      {kBfloat16, 2.5, 0x4020},
      {kBfloat16, 3.140625, 0x4049}, {kBfloat16, -2, 0xC000},           {kFloat16, 2.5, 0x4100},
      {kFloat16, 65504, 0x7BFF},     {kFloat16, -INFINITY, 0xFC00},     {kInt8, -128, 0xFFFFFF80},
      {kUint8, 255, 0xFF},           {kInt16, -16384, 0xFFFFC000},      {kUint16, 65535, 0xFFFF},
      {kInt32, -0x1p31, 0x80000000}, {kUint32, 0x1p32 - 1, 0xFFFFFFFF}, {kBool, 1, 1}};
  for (const auto& [type, value, word] : cases) {
    EXPECT_EQ(Scalar::of(type, value).word(), word) << name_of(type) << " " << value;
    EXPECT_EQ(Scalar::from_word(type, word).value(), value) << name_of(type);
  }
}

TEST(Scalar, RoundsFloatsOnce) {
  EXPECT_EQ(Scalar::of(kBfloat16, 3.14).value(), 3.140625);
  // Just above a tie, which a first rounding to float32 would make a tie, and that would go down.
  EXPECT_EQ(Scalar::of(kBfloat16, 1 + 0x1p-8 + 0x1p-40).word(), 0x3F81U);
  EXPECT_EQ(Scalar::of(kFloat16, 1 + 0x1p-11 + 0x1p-40).word(), 0x3C01U);
}

TEST(Scalar, ReadsARawOneAsHardwareDid) {
  EXPECT_EQ(Scalar::from_word(kFloat32, 1).value(), 1.40129846e-45F);
  EXPECT_EQ(Scalar::from_word(kBfloat16, 1).value(), 9.1835496e-41F);
}

TEST(Scalar, RefusesWhatItsTypeCannotHold) {
  EXPECT_THAT([] { Scalar::of(kInt32, 2.5); }, rejects("2.5 is not a whole number, which int32"));
  EXPECT_THAT([] { Scalar::of(kInt8, 128); }, rejects("int8, which holds -128 to 127"));
  EXPECT_THAT([] { Scalar::of(kUint16, -1); }, rejects("uint16, which holds 0 to 65535"));
  EXPECT_THAT([] { Scalar::of(kUint32, 0x1p32); }, rejects("4294967296 is out of range"));
  EXPECT_THAT([] { Scalar::of(kBool, 2); }, rejects("bool, which holds 0 to 1"));
  EXPECT_THAT([] { Scalar::of(kInt32, NAN); }, rejects("not a whole number"));
  EXPECT_THAT([] { Scalar::of(kInt32, INFINITY); }, rejects("out of range"));
  EXPECT_THAT([] { Scalar::of(kFloat16, -65520); }, rejects("largest magnitude is 65504"));
  EXPECT_THAT([] { Scalar::of(kFloat32, 1e39); }, rejects("out of range for float32"));
  EXPECT_THAT([] { Scalar::of(kBfloat16, 3.4e38); }, rejects("out of range for bfloat16"));
  EXPECT_THAT([] { Scalar::of(kInt64, 1); }, rejects("int64 cannot be a parameter's type"));
}

TEST(Scalar, ParsesNumbersAsPeopleTypeThem) {
  EXPECT_EQ(Scalar::parse(kUint8, " 0xFF ").value(), 255);
  EXPECT_EQ(Scalar::parse(kInt16, "-0x4000").value(), -16384);
  EXPECT_EQ(Scalar::parse(kInt32, "+1e3").value(), 1000);
  EXPECT_EQ(Scalar::parse(kInt32, "010").value(), 10);
  EXPECT_EQ(Scalar::parse(kBool, "True").word(), 1U);
  EXPECT_EQ(Scalar::parse(kFloat32, ".5").value(), 0.5);
  EXPECT_EQ(Scalar::parse(kFloat32, "2.5f").value(), 2.5);
  EXPECT_EQ(Scalar::parse(kFloat32, "-inf").value(), -INFINITY);
  EXPECT_THAT([] { Scalar::parse(kFloat32, "2,5"); }, rejects("the decimal mark is a point"));
  EXPECT_THAT([] { Scalar::parse(kFloat32, "0x4020"); }, rejects("a number or the bits"));
  EXPECT_THAT([] { Scalar::parse(kFloat32, "1e999"); }, rejects("out of range for float32"));
  for (const char* text : {"", "-", "--1", "0x", "12abc", "1 2", "f"})
    EXPECT_THAT([&] { Scalar::parse(kInt32, text); }, rejects("is not a number")) << text;
}

TEST(Scalar, ItsTextParsesToTheSameValue) {
  test::for_all_seeds(500, [](test::Random& random) {
    const auto word =
        static_cast<uint32_t>(random.between(0, 0xFFFF)) << 16 | random.between(0, 0xFFFF);
    for (const ElementType type : kScalarTypes) {
      const Scalar scalar = Scalar::from_word(type, word);
      if (std::isnan(scalar.value())) continue;
      EXPECT_EQ(Scalar::parse(type, scalar.to_string()).value(), scalar.value()) << name_of(type);
    }
  });
}

TEST(Scalar, TypesHaveTheNamesOfCAndOfNumpy) {
  for (const ElementType type : kScalarTypes) {
    EXPECT_EQ(scalar_type_named(name_of(type)), type);
    EXPECT_EQ(scalar_type_named(c_name_of(type)), type);
  }
  EXPECT_EQ(scalar_type_named("const  unsigned char "), kUint8);
  EXPECT_EQ(scalar_type_named("std::int16_t const"), kInt16);
  for (const char* name : {"double", "int64_t", "uint8_t *", "long", ""})
    EXPECT_EQ(scalar_type_named(name), std::nullopt) << name;
}

// The captured conversions have neither of these modes.
TEST(Bfloat16Rounding, AwayFromZeroAndTiesUp) {
  const auto round = [](uint32_t bits, Bfloat16Rounding rounding) {
    return Bfloat16(std::bit_cast<float>(bits), rounding).bits;
  };
  EXPECT_EQ(round(0xBF800001, Bfloat16Rounding::kAwayFromZero), 0xBF81);
  EXPECT_EQ(round(0x3F800000, Bfloat16Rounding::kAwayFromZero), 0x3F80);
  EXPECT_EQ(round(0x3F808000, Bfloat16Rounding::kTiesUp), 0x3F81);
  EXPECT_EQ(round(0xBF808000, Bfloat16Rounding::kTiesUp), 0xBF80);
}

}  // namespace
}  // namespace npuforge::numeric
