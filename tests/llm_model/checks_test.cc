#include "llm/model/checks.h"

#include <algorithm>

#include "tiny_packs.h"

namespace npuforge::llm {
namespace {

using testing::HasSubstr;

class Checks : public test::SharedDataTest {};

/// The finding of the check `name`, which must fail.
std::string failure(const test::PackCopy& copy, const std::string& name) {
  for (const Check& check : check_pack(copy.open(), 1)) {
    if (check.name == name && check.verdict == Verdict::kFailed) return check.finding;
  }
  return "";
}

TEST_F(Checks, PassTheOfficialConvertersPacks) {
  for (const std::string name : test::kTinyPacks) {
    for (const Check& check : check_pack(Pack(test::tiny_pack(name)), 1)) {
      const bool untied = name == "qwen3" && check.name == "head_matches_embedding";
      EXPECT_EQ(check.verdict, untied ? Verdict::kSkipped : Verdict::kPassed)
          << name << ": " << check.finding;
    }
  }
}

TEST_F(Checks, NameABlankTensor) {
  test::PackCopy copy("llama3");
  std::ranges::fill(copy.bytes({Role::kUp, 1}), 0);
  EXPECT_THAT(failure(copy, "weights_are_numbers"), HasSubstr("1.mlp.up_proj.weight is all zeros"));
}

TEST_F(Checks, NameAScaleThatIsNotANumber) {
  test::PackCopy copy("llama3");
  std::ranges::fill(copy.bytes({Role::kDown, 0}).first(2), 0xFF);
  EXPECT_THAT(failure(copy, "weights_are_numbers"), HasSubstr("0.mlp.down_proj.weight holds an"));
  EXPECT_THAT(failure(copy, "fast_matches_precise"), HasSubstr("NaN"));
}

// Opening a pack already takes the other order where nearly every group reaches its range in it.
TEST_F(Checks, NoticeCodesThatAreProbablyInTheOtherOrder) {
  test::PackCopy copy("llama3");
  const TileLayout& layout = layout_of(TileFormat::kQ4Offset);
  std::vector<Group> groups(layout.groups());
  const base::ByteSpan tiles = copy.bytes({Role::kGate, 1});
  for (size_t tile = 0; tile < tiles.size(); tile += layout.bytes) {
    unpack_tile(TileFormat::kQ4Offset, CodeOrder::kHalves, &tiles[tile], groups);
    for (Group& group : std::span(groups).first(8)) group.codes.fill(7);
    pack_tile(TileFormat::kQ4Offset, CodeOrder::kColumns, groups, &tiles[tile]);
  }
  EXPECT_THAT(failure(copy, "code_order"), HasSubstr("1.mlp.gate_proj.weight seems to be"));
}

TEST_F(Checks, NoticeAHeadThatIsNotTheEmbedding) {
  test::PackCopy copy("llama3");
  std::ranges::fill(copy.bytes({Role::kEmbedding}).subspan(77 * 256 * 2, 256 * 2), 0x3C);
  EXPECT_THAT(failure(copy, "head_matches_embedding"), HasSubstr("row 77"));
  copy.replace_in_config("tie_word_embeddings", "unsaid");
  EXPECT_THAT(failure(copy, "head_matches_embedding"), HasSubstr("row 77"));
}

TEST_F(Checks, NoticeAGemmaEmbeddingThatWasNotScaled) {
  test::PackCopy copy("gemma3");
  const base::ByteSpan values = copy.bytes({Role::kEmbedding});
  for (size_t i = 0; i < values.size(); i += 2) {
    constexpr uint16_t kFourInTheExponent = 4 << 7;
    base::store<uint16_t>(&values[i], base::load<uint16_t>(&values[i]) - kFourInTheExponent);
  }
  EXPECT_THAT(failure(copy, "head_matches_embedding"), HasSubstr("needs 16"));
}

}  // namespace
}  // namespace npuforge::llm
