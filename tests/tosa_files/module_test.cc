#include <flatbuffers/flatbuffers.h>

#include <filesystem>

#include "base/file.h"
#include "formats/tosa/builder.h"
#include "formats/tosa/reader.h"
#include "formats/tosa/writer.h"
#include "support/testing.h"

namespace npuforge::tosa {
namespace {

using test::rejects;

Module module_of(Block block) { return {.regions = {{"main", {std::move(block)}}}}; }

Module reread(Module module) {
  return read_module(base::SharedBytes(write_module(std::move(module))));
}

TEST(Reader, LetsIllegalGraphsThrough) {
  const Module module = reread(module_of(
      {.name = "main",
       .operators =
           {{.op = Op::kConv2d, .inputs = {"nowhere"}, .outputs = {"x"}, .lacks_attributes = true},
            {.op = Op::kResize, .attributes = {.mode = ResizeMode{9}}},
            {.op = Op{200}}},
       .values = {{.name = "x", .shape = {-3, 0, 1, 1, 1, 1, 1, 1, 1}}}}));
  const Block& block = module.regions.at(0).blocks.at(0);
  EXPECT_TRUE(block.operators.at(0).lacks_attributes);
  EXPECT_THAT(block.operators.at(0).inputs, testing::ElementsAre("nowhere"));
  EXPECT_EQ(block.operators.at(1).attributes.mode, ResizeMode{9});
  EXPECT_EQ(name_of(block.operators.at(2).op), "UNKNOWN");
  EXPECT_THAT(block.values.at(0).shape, testing::ElementsAre(-3, 0, 1, 1, 1, 1, 1, 1, 1));
}

TEST(Reader, SharesConstantsWithTheFile) {
  for (const uint64_t max_inline_bytes : {kMaxInlineBytes, uint64_t{0}}) {
    Block block;
    Names names;
    Builder(block, names).list(ElementType::kInt32, {{7, 8, 9}});
    const base::SharedBytes file(write_module(module_of(block), max_inline_bytes));
    const base::SharedBytes data = read_module(file).regions.at(0).blocks.at(0).values.at(0).data;
    EXPECT_THAT(base::values_of<int32_t>(data.view()), testing::ElementsAre(7, 8, 9));
    EXPECT_TRUE(data.data() > file.data() && data.data() < file.data() + file.size());
    EXPECT_EQ((data.data() - file.data()) % 8, 0);
  }
}

TEST(Reader, ExtendsTheSignsOfPackedIntegers) {
  Block block;
  Names names;
  Builder builder(block, names);
  builder.list(ElementType::kInt4, {{-7, 7, -1}});
  builder.list(ElementType::kInt48, {{-(int64_t{1} << 47), 0x8000'0000, -1}});
  const std::vector<Value> values = reread(module_of(block)).regions.at(0).blocks.at(0).values;
  EXPECT_THAT(base::values_of<int8_t>(values.at(0).data.view()), testing::ElementsAre(-7, 7, -1));
  EXPECT_THAT(base::values_of<int64_t>(values.at(1).data.view()),
              testing::ElementsAre(-(int64_t{1} << 47), 0x8000'0000, -1));
}

TEST(Reader, RefusesAFileThatUnfoldsOutOfProportion) {
  constexpr size_t kReferences = 10000;
  flatbuffers::FlatBufferBuilder builder;
  const auto table_with = [&](flatbuffers::voffset_t id, auto element) {
    const auto list = builder.CreateVector(std::vector(kReferences, element));
    const flatbuffers::uoffset_t start = builder.StartTable();
    builder.AddOffset(flatbuffers::FieldIndexToOffset(id), list);
    return flatbuffers::Offset<void>(builder.EndTable(start));
  };
  const auto region = table_with(1, table_with(1, table_with(3, builder.CreateString("x"))));
  const auto regions = builder.CreateVector(std::vector(kReferences, region));
  flatbuffers::uoffset_t start = builder.StartTable();
  for (const flatbuffers::voffset_t id : {0, 1, 2})
    builder.AddElement<int32_t>(flatbuffers::FieldIndexToOffset(id), 1, -1);
  const flatbuffers::Offset<void> version(builder.EndTable(start));
  start = builder.StartTable();
  builder.AddOffset(flatbuffers::FieldIndexToOffset(0), version);
  builder.AddOffset(flatbuffers::FieldIndexToOffset(1), regions);
  builder.Finish(flatbuffers::Offset<void>(builder.EndTable(start)), "TOSA");
  const auto file = base::SharedBytes::copy_of({builder.GetBufferPointer(), builder.GetSize()});
  EXPECT_THAT([&] { read_module(file); }, rejects("refers to the same parts so often"));
}

TEST(Writer, RefusesToExtendABlockThatIsUsedTwice) {
  Module module =
      module_of({.name = "main",
                 .operators = {{.op = Op::kCondIf,
                                .attributes = {.first_graph = "both", .second_graph = "both"}}},
                 .values = {{.name = "x"}}});
  module.regions[0].blocks.push_back({.name = "both", .outputs = {"x"}});
  EXPECT_THAT([&] { write_module(module); }, rejects("block 'both' is used in several places"));
}

TEST(Writer, EndsOnABlockThatRunsItself) {
  const Operator loop{.op = Op::kWhileLoop,
                      .attributes = {.first_graph = "inner", .second_graph = "inner"}};
  Module module = module_of({.name = "main", .operators = {loop}});
  module.regions.push_back({"inner", {{.name = "inner", .operators = {loop}}}});
  EXPECT_EQ(reread(module).regions.size(), 2);
}

class Samples : public test::SharedDataTest {};

// Finds most under the sanitizers.
TEST_F(Samples, AreReadOrRefusedWithAnyByteChanged) {
  int read = 0;
  int refused = 0;
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(test::shared_path("tosa"))) {
    if (entry.path().extension() != ".tosa") continue;
    const base::SharedBytes file = base::map_file(entry.path());
    for (size_t at = 0; at < file.size(); at += 1 + file.size() / 1000) {
      std::vector<uint8_t> bytes = base::values_of<uint8_t>(file.view());
      bytes[at] ^= 1 << at % 7;
      try {
        write_module(read_module(base::SharedBytes(std::move(bytes))));
        ++read;
      } catch (const Error& error) {
        EXPECT_EQ(error.kind(), Error::Kind::kBadInput);
        ++refused;
      }
    }
  }
  EXPECT_GT(read, 1000);
  EXPECT_GT(refused, 1000);
}

}  // namespace
}  // namespace npuforge::tosa
