#include "targets/xdna/vendor/parameters.h"

#include <cmath>

#include "commands.h"
#include "targets/xdna/vendor/transaction.h"

namespace npuforge::xdna {
namespace {

using test::rejects;

constexpr Tile kTile{0, 2};

/// A kernel `k` with a buffer and the parameters `a` and `b`.
Metadata metadata_with(const std::string& c_type, std::optional<double> value) {
  return {"app",
          {{.name = "k",
            .tile = kTile,
            .ports = {{.name = "in"},
                      {.name = "a", .is_parameter = true, .c_type = c_type, .value = value},
                      {.name = "b", .is_parameter = true, .c_type = "int16_t", .value = -2}}}}};
}

CommandList writes_of(uint32_t a, uint32_t b) {
  return {{Write{{kTile, 0x404}, a}}, {Write{{kTile, 0x408}, b}}, {Write{{kTile, 0x1F000}, 1}}};
}

Words seq_of(uint32_t a, uint32_t b) { return encode_seq(writes_of(a, b)); }

PatchableSequence sequence_with(const std::string& c_type, std::optional<double> value = 0) {
  return {seq_of(1, 2), metadata_with(c_type, value)};
}

TEST(Parameters, AreEncodedByTheirDeclaredType) {
  const std::tuple<const char*, double, uint32_t> cases[] = {
      {"float", 2.5, 0x40200000}, {"bfloat16", 2.5, 0x4020},     {"float16", 2.5, 0x4100},
      {"int8_t", -1, 0xFFFFFFFF}, {"uint32_t", 4e9, 4000000000}, {"bool", 1, 1}};
  for (const auto& [c_type, value, word] : cases) {
    EXPECT_EQ(sequence_with(c_type, value).words(), seq_of(word, -2)) << c_type;
    PatchableSequence sequence = sequence_with(c_type);
    sequence.set("k.a", value);
    EXPECT_EQ(sequence.words(), seq_of(word, -2)) << c_type;
    EXPECT_EQ(sequence.find("k.a").value.value(), value);
  }
}

TEST(Parameters, ErrorsNameTheParameterAndItsTypeAndChangeNothing) {
  PatchableSequence sequence = sequence_with("uint8_t", 9);
  EXPECT_THAT([&] { sequence.set("k.a", 2.5); },
              rejects("parameter k.a: 2.5 is not a whole number, which uint8 needs"));
  EXPECT_THAT([&] { sequence.assign("k.a=256"); },
              rejects("parameter k.a: 256 is out of range for uint8"));
  EXPECT_THAT([&] { sequence.set("k.c", 1); },
              rejects("no parameter 'k.c'; there are k.a (uint8), k.b (int16)"));
  EXPECT_THAT([&] { sequence.assign("k.a:int8=200"); }, rejects("out of range for int8"));
  EXPECT_THAT([&] { sequence.assign_type("k.a=double"); }, rejects("k.a: 'double' is not a type"));
  EXPECT_THAT([&] { sequence.assign("k.a"); }, rejects("the form KERNEL.NAME=VALUE"));
  EXPECT_EQ(sequence.words(), seq_of(9, -2));
  EXPECT_EQ(sequence.find("k.a").value.type(), ElementType::kUint8);
}

TEST(Parameters, ALooseTypeCanBeOverridden) {
  PatchableSequence sequence = sequence_with("int8_t", 40);
  sequence.assign_type("k.a=uint8");
  EXPECT_EQ(sequence.words(), seq_of(40, -2));
  sequence.assign(" k.a = 200 ");
  sequence.assign("k.b:float=2.5");
  EXPECT_EQ(sequence.words(), seq_of(200, 0x40200000));
  sequence.assign("k.b:raw=0x1");
  EXPECT_EQ(sequence.find("k.b").value.value(), 1.40129846e-45F);
}

TEST(Parameters, NothingIsSentWhileOneHasNoValidValue) {
  PatchableSequence unfit = sequence_with("int8_t", 200);
  EXPECT_THAT([&] { unfit.words(); }, rejects("k.a: 200 is out of range for int8"));
  unfit.set_type("k.a", ElementType::kUint8);
  EXPECT_EQ(unfit.words(), seq_of(200, -2));

  PatchableSequence wide = sequence_with("double", 2.5);
  EXPECT_THAT([&] { wide.set("k.a", 1); }, rejects("k.a: its type is declared as 'double'"));
  wide.set_type("k.a", ElementType::kFloat32);
  EXPECT_EQ(wide.words(), seq_of(0x40200000, -2));

  EXPECT_THAT([] { sequence_with("float", std::nullopt).words(); }, rejects("has no default"));
}

TEST(Parameters, ASequenceThatHoldsValuesIsNotBoundByMistake) {
  EXPECT_THAT([] { PatchableSequence(seq_of(2, 77), metadata_with("int", 0)); },
              rejects("The sequence is patched already"));
}

TEST(Parameters, OneThatIsNeverWrittenCannotBeSet) {
  PatchableSequence sequence(encode_seq({writes_of(1, 2)[0]}), metadata_with("int", 0));
  EXPECT_THAT([&] { sequence.set("k.b", 1); }, rejects("the sequence never writes it"));
}

TEST(Parameters, WithoutASideFileTheyAreNamedByPlace) {
  PatchableSequence sequence(encode_transaction({{}, writes_of(5, 6)}));
  ASSERT_EQ(sequence.parameters().size(), 2U);
  sequence.assign("tile_0_2.at_404=-7");
  sequence.declare({kTile, 0x408}, "k", "gain", ElementType::kFloat32);
  EXPECT_EQ(sequence.find("k.gain").value.word(), 6U);
  sequence.set("k.gain", 2.5);
  EXPECT_EQ(sequence.words(), encode_transaction({{}, writes_of(-7, 0x40200000)}));
  EXPECT_THAT(
      [&] {
        sequence.declare({kTile, 0x40C}, "k", "c", ElementType::kInt8);
      },
      rejects("k.c is declared at (0,2) data[0x40c]"));
  EXPECT_THAT(
      [&] {
        sequence.declare({kTile, 0x404}, "k", "gain", ElementType::kInt8);
      },
      rejects("the name or the address of another"));
}

TEST(Metadata, ReadsWhatItWrites) {
  for (const double value : {2.5, -0.0, 4e9, 1e-40, -HUGE_VAL}) {
    Metadata metadata = metadata_with("float", value);
    metadata.connections = {{{"it", "out"}, {"k", "in"}, "uint8_t *"}};
    metadata.sequence = {{{"it", "out"}, {"k", "in"}, std::nullopt, 64, 32}};
    EXPECT_EQ(read_metadata("\xEF\xBB\xBF" + write_metadata(metadata)), metadata) << value;
  }
}

TEST(Metadata, ErrorsNameTheKey) {
  const std::pair<std::string, const char*> cases[] = {
      {"{\"kernels\": {},}", "malformed JSON: parse error at line 1"},
      {"{}", "no object \"kernels\""},
      {R"({"kernels": {"k": {"type": "CT", "ports": []}}})", "kernels.k: \"ports\" must be"},
      {R"({"kernels": {"k": {"type": "CT", "ports": {"a": {"ctype": "rtp", "value": []}}}}})",
       "kernels.k: ports.a.value must be a number"},
      {R"({"kernels": {"k": {"type": "ct", "ports": {"a": {"ctype": "rtp"}}}}})",
       "kernels.k: it has parameters, so its \"type\" must be \"CT\""},
      {R"({"kernels": {"k": {"type": "CT", "ports": {"a": {"ctype": "RTP"}}}}})",
       "kernels.k: ports.a.ctype must be exactly"},
      {"\xFF\xFE{", "save it as UTF-8"},
      {std::string(1000, '['), "more than 64 deep"}};
  for (const auto& entry : cases)
    EXPECT_THAT([&] { read_metadata(entry.first); }, rejects(entry.second));
}

TEST(Metadata, SurvivesDamage) {
  const std::string json = write_metadata(metadata_with("float", 2.5));
  expect_to_survive_damage({json.begin(), json.end()}, [](const std::vector<uint8_t>& file) {
    PatchableSequence(seq_of(1, 2), read_metadata(base::text_of(file))).words();
  });
}

}  // namespace
}  // namespace npuforge::xdna
