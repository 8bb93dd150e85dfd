#include <algorithm>

#include "commands.h"
#include "targets/xdna/vendor/cdo.h"
#include "targets/xdna/vendor/framing.h"
#include "targets/xdna/vendor/overlay.h"
#include "targets/xdna/vendor/pdi.h"

namespace npuforge::xdna {
namespace {

using Bytes = std::vector<uint8_t>;
using test::rejects;

const Configuration kConfiguration{{Write{{{0, 2}, 0x1F000}, 2}},
                                   {MaskedWrite{{{0, 2}, 0x32000}, 1, 3}},
                                   {BlockWrite{{{0, 1}, 0xA0000}, {1, 2, 3}}},
                                   {BlockWrite{{{0, 3}, 0x400}, std::vector<uint32_t>(253, 9)}},
                                   {Poll{{{0, 0}, 0x1D220}, 0, 0x78003C}}};

Bytes cdo_of(std::vector<uint32_t> words) {
  words.insert(words.begin(), {4, 0x004F4443, 0x200, static_cast<uint32_t>(words.size()), 0});
  seal(std::span(words).first(5));
  return base::values_of<uint8_t>(base::bytes_of(words));
}

Bytes small_xclbin() { return write_xclbin(xclbin_of(make_overlay("blur", kConfiguration, 2))); }

Overlay overlay_in(const Bytes& file, std::string_view name = {}) {
  return read_overlay(read_xclbin(base::SharedBytes(file)), name);
}

TEST(Cdo, ReadsWhatItWrites) {
  EXPECT_EQ(operations_of(read_cdo(write_cdo(kConfiguration))), operations_of(kConfiguration));
  EXPECT_THAT([] { write_cdo({{WaitForToken{}}}); }, rejects("belongs in a sequence"));
}

TEST(Cdo, HasTheMaskBeforeTheValue) {
  EXPECT_EQ(write_cdo({kConfiguration[1]}), cdo_of({0x00030102, 0x00232000, 3, 1}));
}

TEST(Cdo, ReadsWideWritesAndFillsUpToTheEnd) {
  const Bytes cdo = cdo_of({0x00030108, 0, 0x200400, 5, 0x0004010C, 0, 0x200800, 2, 7, 0x100, ~0U});
  const std::vector<Operation> expected{
      Write{{{0, 2}, 0x400}, 5}, BlockWrite{{{0, 2}, 0x800}, {7, 7}}, Opaque{"end", true, {0x100}}};
  EXPECT_EQ(operations_of(read_cdo(cdo)), expected);
}

TEST(Cdo, ErrorsNameTheWord) {
  EXPECT_THAT([] { read_cdo(cdo_of({0x111, 0x00020103, 0})); }, rejects("word 6: truncated"));
  EXPECT_THAT([] { read_cdo(cdo_of({0x00010103, 0})); }, rejects("word 5: command 0x103 needs 2"));
  EXPECT_THAT(
      [] {
        read_cdo(cdo_of({0x0004010C, 0, 0, ~0U, 0}));
      },
      rejects("the fills write over"));
}

/// A PDI that lists its one CDO as two partitions.
Bytes twice(const Bytes& cdo) {
  std::vector<uint32_t> words = base::values_of<uint32_t>(write_pdi(cdo));
  const auto table = std::span(words).subspan(4, 32);
  const auto image = std::span(words).subspan(36, 16);
  const auto partition = std::span(words).subspan(52, 32);
  table[3] = image[1] = 2;
  partition[3] = 52;
  for (const std::span<uint32_t> header : {table, image, partition}) seal(header);
  return base::values_of<uint8_t>(base::bytes_of(words));
}

TEST(Pdi, PartitionsCannotMultiplyASmallFile) {
  const auto filling = [](uint32_t words) { return twice(cdo_of({0x0004010C, 0, 0, words, 0})); };
  EXPECT_EQ(configuration_of_pdi(filling(4)).size(), 2U);
  EXPECT_THAT([&] { configuration_of_pdi(filling((1 << 20) + 1)); },
              rejects("the fills write over"));
  EXPECT_THAT([] { read_pdi(twice(write_cdo(kConfiguration))); },
              rejects("partition 1 overlaps an earlier one"));
}

TEST(Pdi, EveryHeaderHasAChecksum) {
  const std::pair<size_t, const char*> headers[] = {{0x40, "the PDI's table of headers"},
                                                    {0xA0, "the header of the PDI's image 0"},
                                                    {0xD4, "the header of the PDI's partition 0"},
                                                    {0x15C, "the CDO's header"}};
  for (const auto& [offset, name] : headers) {
    Bytes pdi = write_pdi(write_cdo(kConfiguration));
    pdi[offset] ^= 1;
    EXPECT_THAT([&] { configuration_of_pdi(pdi); },
                rejects(std::string("bad checksum in ") + name));
  }
}

TEST(Xclbin, ReadsWhatItWrites) {
  Overlay overlay = make_overlay("a <\"quoted\"> & 'odd' name", kConfiguration, kMaxBuffers);
  overlay.host_kernels = "core 0 2\n";
  const Bytes file = write_xclbin(xclbin_of(overlay));
  const Overlay read = overlay_in(file, overlay.name);
  EXPECT_EQ(read.arguments, overlay.arguments);
  EXPECT_EQ(read.buffer_count(), kMaxBuffers);
  EXPECT_EQ(read.host_kernels, overlay.host_kernels);
  EXPECT_EQ(operations_of(configuration_of_pdi(read.pdi.view())), operations_of(kConfiguration));
  EXPECT_EQ(write_xclbin(xclbin_of(read)), file);
}

TEST(Xclbin, ItsUuidFollowsItsContents) {
  EXPECT_EQ(overlay_in(small_xclbin()).uuid, overlay_in(small_xclbin()).uuid);
  EXPECT_NE(overlay_in(small_xclbin()).uuid, xclbin_of(make_overlay("blur", {}, 2)).uuid);
}

TEST(Xclbin, RefusesWhatItCannotHold) {
  EXPECT_THAT([] { make_overlay("a", {}, kMaxBuffers + 1); }, rejects("7 host buffers, not 8"));
  EXPECT_THAT([] { make_overlay("a:b", {}, 1); }, rejects("cannot name an application"));
  EXPECT_THAT([] { xclbin_of(make_overlay(std::string(60, 'a'), {}, 1)); }, rejects("shorten it"));
}

TEST(Xclbin, ErrorsNameThePartThatIsDamaged) {
  const auto read_after = [](const std::function<void(Bytes&)>& damage) {
    return [=] {
      Bytes file = small_xclbin();
      damage(file);
      overlay_in(file);
    };
  };
  const auto replacing = [&](std::string_view before, std::string_view after) {
    return read_after(
        [=](Bytes& file) { std::ranges::copy(after, &file.at(base::text_of(file).find(before))); });
  };
  EXPECT_THAT(read_after([](Bytes& file) { file.clear(); }), rejects("not an xclbin"));
  EXPECT_THAT(read_after([](Bytes& file) { file.pop_back(); }),
              rejects("truncated: the header says"));
  EXPECT_THAT(read_after([](Bytes& file) { file[0x1C1] = 0xFF; }),
              rejects("the table of sections"));
  EXPECT_THAT(read_after([](Bytes& file) { file[0x1EF] = 0xFF; }),
              rejects("section 0 (MEM_TOPOLOGY)"));
  EXPECT_THAT(read_after([](Bytes& file) { file[0x1C0] = 6; }),
              rejects("no section AIE_PARTITION"));
  EXPECT_THAT(replacing("</kernel>", "</kernal>"), rejects("EMBEDDED_METADATA: damaged at byte"));
  EXPECT_THAT(replacing("0x201", "0x2Z1"), rejects("dpu_kernel_id of the XML's <extended-data>"));
  EXPECT_THAT(replacing("0x201", "0x202"), rejects("no entry point in the XML has a PDI"));
  EXPECT_THAT([] { overlay_in(small_xclbin(), "edge"); },
              rejects("no entry point 'edge', only blur"));
}

TEST(Xclbin, SurvivesDamage) {
  expect_to_survive_damage(small_xclbin(), [](const Bytes& file) {
    for (const Command& command : configuration_of_pdi(overlay_in(file).pdi.view()))
      to_string(command.operation);
  });
}

}  // namespace
}  // namespace npuforge::xdna
