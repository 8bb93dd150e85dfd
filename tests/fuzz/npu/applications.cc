#include "fuzz/npu/applications.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "targets/xdna/sim/host_core.h"
#include "targets/xdna/sim/host_traffic.h"
#include "targets/xdna/sim/machine.h"
#include "targets/xdna/vendor/framing.h"

namespace npuforge::fuzz {
namespace {

constexpr uint64_t kMostBufferBytes = 64 << 10;
constexpr int64_t kMostRounds = 400;

struct SealedHeader {
  std::string_view magic;
  ptrdiff_t offset;  ///< from the magic
  size_t bytes;
};

constexpr std::string_view kPdiMagic = "\x44\x33\x22\x11";
constexpr SealedHeader kSealedHeaders[] = {
    {kPdiMagic, 12, 128}, {kPdiMagic, 140, 64}, {kPdiMagic, 204, 128}, {"CDO", -4, 20}};

}  // namespace

void reseal(base::ByteSpan bytes) {
  const std::string_view text = base::text_of(bytes);
  for (const auto& [magic, offset, size] : kSealedHeaders) {
    for (size_t at = text.find(magic); at != text.npos; at = text.find(magic, at + 1)) {
      if (!base::fits(at + offset, size, bytes.size())) continue;
      const base::ByteSpan header = bytes.subspan(at + offset, size);
      std::vector<uint32_t> words = base::values_of<uint32_t>(header);
      xdna::seal(words);
      std::ranges::copy(base::bytes_of(words), header.begin());
    }
  }
}

void try_application(const xdna::Configuration& configuration, int columns,
                     const xdna::CoreBinding& binding, const xdna::CommandList& commands) {
  xdna::Machine machine(configuration, columns, xdna::host_cores(binding), kMostRounds);
  std::vector<std::vector<uint8_t>> buffers;
  for (const xdna::HostTraffic& traffic : xdna::host_traffic(commands, columns))
    buffers.emplace_back(std::min(traffic.bytes, kMostBufferBytes), 0x5A);
  const std::vector<base::ByteSpan> spans(buffers.begin(), buffers.end());
  machine.run(commands, spans);
  machine.run(commands, spans);
}

}  // namespace npuforge::fuzz
