// Against what others made: AMD's files, Riallto's own words, and conversions captured on hardware.
#include <algorithm>
#include <bit>
#include <map>
#include <nlohmann/json.hpp>

#include "base/file.h"
#include "commands.h"
#include "npuforge/short_floats.h"
#include "targets/xdna/vendor/cdo.h"
#include "targets/xdna/vendor/overlay.h"
#include "targets/xdna/vendor/parameters.h"
#include "targets/xdna/vendor/pdi.h"
#include "targets/xdna/vendor/transaction.h"

namespace npuforge::xdna {
namespace {

using Json = nlohmann::ordered_json;

std::string shared_text(const std::string& relative) {
  return std::string(base::text_of(base::map_file(test::shared_path("xdna/" + relative)).view()));
}

Words words_of(const std::string& text) { return read_sequence_words(base::bytes_of(text)); }

/// `opcodes` are in the order of the alternatives of Operation.
Json count_by_opcode(const CommandList& commands, const std::vector<std::string>& opcodes) {
  std::map<std::string, int> counts;
  for (const Command& command : commands) ++counts[opcodes.at(command.operation.index())];
  return counts;
}

using Captured = test::SharedDataTest;

TEST_F(Captured, Bfloat16ConversionsMatchTheHardware) {
  int count = 0;
  for (const Json& capture : Json::parse(shared_text("hardware/float32_to_bfloat16.json"))) {
    const auto rounding = static_cast<Bfloat16Rounding>(capture["mode"].get<int>());
    for (size_t i = 0; i < capture["float32_bits"].size(); ++i, ++count) {
      const auto value = std::bit_cast<float>(capture["float32_bits"][i].get<uint32_t>());
      const auto expected = capture["bfloat16_bits"][i].get<uint32_t>();
      EXPECT_EQ(Bfloat16(value, rounding).bits, expected) << capture["name"] << i;
      // A parameter arrives as a double, on the way to which a signalling NaN becomes a quiet one.
      const bool signals = value != value && (std::bit_cast<uint32_t>(value) & 0x400000) == 0;
      if (rounding == Bfloat16Rounding::kTiesToEven && !signals) {
        EXPECT_EQ(numeric::Scalar::of(ElementType::kBfloat16, value).word(), expected) << i;
      }
    }
  }
  EXPECT_EQ(count, 768);
}

TEST_F(Captured, TransactionsHaveTheirCommands) {
  const Json files = Json::parse(shared_text("transactions/expected.json"));
  ASSERT_EQ(files.size(), 6U);
  for (const auto& [name, expected] : files.get_ref<const Json::object_t&>()) {
    SCOPED_TRACE(name);
    const Transaction transaction =
        decode_transaction(words_of(shared_text("transactions/" + name)));
    const auto [major, minor, generation, rows, columns, memory_rows] = transaction.header;
    EXPECT_EQ(Json({major, minor, generation, rows, columns, memory_rows}), expected["header"]);
    EXPECT_EQ(
        count_by_opcode(transaction.commands, {"0x0", "0x3", "0x1", "0x4", "", "0x81", "0x80"}),
        expected["by_opcode"]);
    EXPECT_EQ(operations_of(decode_sequence(encode_transaction(transaction))),
              operations_of(transaction.commands));
  }
}

TEST_F(Captured, TransactionsWithoutGarbageAreWrittenBackAsTheyWere) {
  for (const std::string name : {"gemm_i8_O.insts.bin", "ternary_D.insts.bin"}) {
    const Words words = words_of(shared_text("transactions/" + name));
    EXPECT_TRUE(encode_transaction(decode_transaction(words)) == words) << name;
  }
}

TEST_F(Captured, TheFloatParameterOfRialltosBuilderGetsItsBits) {
  const Metadata metadata = read_metadata(shared_text("expected/float_rtp_handoff.json"));
  EXPECT_EQ(read_metadata(write_metadata(metadata)), metadata);
  PatchableSequence sequence(encode_seq({{Write{{{0, 2}, 0x2C0C}, 3}}}), metadata);
  EXPECT_EQ(sequence.words().back(), 0x45800000U);  // its default, 4096
  sequence.assign("test_0.size=2.5");
  EXPECT_EQ(sequence.words().back(), 0x40200000U);
}

class Prebuilt : public test::SharedDataTest, public testing::WithParamInterface<std::string> {
 protected:
  static Json expected() { return Json::parse(shared_text("expected/" + GetParam() + ".json")); }
  static std::string side_file(const char* extension) {
    return shared_text("riallto/" + GetParam() + extension);
  }
};

TEST_P(Prebuilt, ItsSequenceIsWrittenBackAsItWas) {
  const Words words = words_of(side_file(".seq"));
  EXPECT_EQ(words, words_of(expected()["words_in_file"]));
  EXPECT_EQ(format_sequence_words(encode_seq(decode_sequence(words))), side_file(".seq"));
}

TEST_P(Prebuilt, ItsWordsAfterLoadingAndSettingAreRialltos) {
  const Json facts = expected();
  const Words words = words_of(side_file(".seq"));
  PatchableSequence sequence = facts["has_handoff_json"]
                                   ? PatchableSequence(words, read_metadata(side_file(".json")))
                                   : PatchableSequence(words);
  EXPECT_EQ(sequence.words(), words_of(facts["words_after_load"]));
  ASSERT_EQ(sequence.parameters().size(), facts["rtps"].size());
  for (size_t i = 0; i < facts["rtps"].size(); ++i) {
    const Json& rtp = facts["rtps"][i];
    const Parameter& parameter = sequence.parameters()[i];
    if (facts["has_handoff_json"]) {
      EXPECT_EQ(Json({parameter.kernel, parameter.name}), Json({rtp["kernel"], rtp["name"]}));
    }
    EXPECT_EQ(parameter.address.offset, rtp["address"]);
    EXPECT_EQ(parameter.value.value(), rtp["default"]);
    sequence.set(parameter.full_name(), facts["set_values"][i]);
  }
  EXPECT_EQ(sequence.words(), words_of(facts["words_after_set"]));
}

TEST_P(Prebuilt, ItsXclbinIsReadAndItsPdiWrittenBackAsItWas) {
  const char* riallto = std::getenv("RIALLTO_DIR");
  if (riallto == nullptr) GTEST_SKIP() << "RIALLTO_DIR does not name a copy of AMDResearch/Riallto";
  const Json facts = expected()["xclbin"];
  const Xclbin xclbin = read_xclbin(base::map_file(
      std::string(riallto) + "/npu/lib/applications/binaries/" + GetParam() + ".xclbin"));
  EXPECT_EQ(to_string(xclbin.uuid), facts["uuid"].get<std::string>());
  Json sections;
  for (const auto& [kind, name, bytes, offset] : xclbin.sections)
    sections.push_back({kind, name, offset, bytes.size()});
  EXPECT_EQ(sections, facts["sections"]);

  const Overlay overlay = read_overlay(xclbin);
  const Overlay ours = make_overlay(overlay.name, {}, 2);
  EXPECT_EQ(overlay.name, expected()["kernel_name"].get<std::string>());
  EXPECT_EQ(overlay.arguments, ours.arguments);
  EXPECT_EQ(Json(overlay.start_columns), facts["start_columns"]);
  EXPECT_EQ(overlay.operations_per_cycle, facts["ops_per_cycle"]);
  EXPECT_EQ(overlay.pdi.size(), facts["pdi_bytes"]);

  const Configuration configuration = configuration_of_pdi(overlay.pdi.view());
  EXPECT_EQ(count_by_opcode(configuration, {"0x103", "0x102", "0x105", "", "", "", "", "0x111"}),
            facts["cdo_commands"]);
  EXPECT_TRUE(std::ranges::equal(write_pdi(write_cdo(configuration)), overlay.pdi.view()));
  for (const Command& command : configuration)
    EXPECT_THAT(to_string(command.operation), testing::Not(testing::HasSubstr("unknown")));
}

INSTANTIATE_TEST_SUITE_P(Amd, Prebuilt,
                         testing::Values("color_detect_720p", "color_detect_1080p",
                                         "color_threshold_v1_720p", "color_threshold_v1_1080p",
                                         "color_threshold_v2_720p", "denoise_data_parallel_720p",
                                         "denoise_data_parallel_1080p",
                                         "denoise_task_parallel_720p", "edge_detect_720p"),
                         [](const auto& entry) { return entry.param; });

}  // namespace
}  // namespace npuforge::xdna
