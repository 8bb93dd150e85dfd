#include "loopback.h"

#include <algorithm>

#include "base/file.h"
#include "targets/xdna/hw/registers.h"
#include "targets/xdna/hw/stream_switch.h"
#include "targets/xdna/vendor/sequence.h"

namespace npuforge::xdna {
namespace {

using Bytes = std::vector<uint8_t>;

constexpr Tile kShim{0, kShimRow};
constexpr Direction kBothDirections[] = {Direction::kS2mm, Direction::kMm2s};

}  // namespace

Overlay loopback() {
  const int master = dma_port_index(TileKind::kShim, Direction::kS2mm, 0);
  const int slave = dma_port_index(TileKind::kShim, Direction::kMm2s, 0);
  const uint32_t enable = field::kPortEnable.put(1);
  Configuration configuration{{Write{{kShim, kShimLayout.slaves.at(slave)}, enable}},
                              {Write{{kShim, kShimLayout.masters.at(master)}, enable | slave}}};
  for (const Direction direction : kBothDirections) {
    const auto [offset, mask, value] = shim_multiplexer(direction, 0);
    configuration.emplace_back().operation = MaskedWrite{{kShim, offset}, value, mask};
  }
  return make_overlay("loopback", configuration, 2);
}

CommandList copy_of(int64_t bytes) {
  const DescriptorWords words = pack(TileKind::kShim, {.length = bytes / kWordBytes, .valid = 1});
  return {{WriteHostDescriptor{.descriptor = 1, .argument = 1, .words = words}},
          {Write{{kShim, kShimLayout.s2mm.base + kQueueOffset}, field::kIssueToken.put(1) | 1}},
          {WriteHostDescriptor{.words = words}},
          {Write{{kShim, kShimLayout.mm2s.base + kQueueOffset}, 0}},
          {WaitForToken{}}};
}

std::string write_copier(const test::ScratchFolder& folder, const Overlay& overlay, int bytes) {
  const std::string sequence = format_sequence_words(encode_seq(copy_of(bytes)));
  base::write_file(folder.path("copy.seq"), {base::bytes_of(sequence)});
  base::write_file(folder.path("copy.xclbin"), {write_xclbin(xclbin_of(overlay))});
  return folder.path("copy.xclbin");
}

Bytes output_of(AppRunner& app, const Bytes& input) {
  const AppBuffer in = app.allocate(input.size());
  const AppBuffer out = app.allocate(input.size());
  std::ranges::copy(input, in.bytes().begin());
  in.sync_to_npu();
  app.call({in, out});
  out.sync_from_npu();
  return {out.bytes().begin(), out.bytes().end()};
}

}  // namespace npuforge::xdna
