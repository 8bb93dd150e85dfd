#include "targets/xdna/hw/commands.h"

#include <fmt/core.h>

#include <algorithm>

#include "targets/xdna/hw/registers.h"

namespace npuforge::xdna {
namespace {

constexpr size_t kWordsInALine = 8;

std::string with_fields(std::string line, const std::string& fields) {
  if (!fields.empty()) line += "  " + fields;
  return line;
}

std::string hexadecimal(std::span<const uint32_t> words) {
  std::string text;
  for (const uint32_t word : words) text += fmt::format("{}{:08x}", text.empty() ? "" : " ", word);
  return text;
}

std::string describe(const Write& write) {
  return with_fields(fmt::format("write  {} = {:#x}", to_string(write.address), write.value),
                     describe_value(write.address, write.value));
}

std::string describe(const MaskedWrite& write) {
  return with_fields(fmt::format("write  {} = {:#x} under {:#x}", to_string(write.address),
                                 write.value, write.mask),
                     describe_value(write.address, write.value, write.mask));
}

std::string describe(const Poll& poll) {
  return with_fields(fmt::format("poll   {} for {:#x} under {:#x}", to_string(poll.address),
                                 poll.value, poll.mask),
                     describe_value(poll.address, poll.value, poll.mask));
}

/// Describes the first thing that `words` fill from `address`, and drops its words.
std::string describe_front(Address address, std::span<const uint32_t>& words) {
  const auto take = [&](size_t count) {
    const auto front = words.first(std::min(count, words.size()));
    words = words.subspan(front.size());
    return front;
  };
  const TileKind kind = address.tile.kind();
  const Location location = locate(kind, address.offset);
  switch (location.region) {
    case Region::kDescriptor: {
      const auto part = take(layout_of(kind).descriptor_words - location.word);
      const std::string name =
          location.word == 0 ? fmt::format("{} bd[{}]", to_string(address.tile), location.index)
                             : to_string(address);
      return with_fields(name, describe_descriptor(kind, part, location.word));
    }
    case Region::kProgram:
      return fmt::format("{}  {} bytes of the core's program", to_string(address),
                         take(kProgramBytes / kWordBytes - location.index).size_bytes());
    case Region::kData:
      return fmt::format("{} = {}", to_string(address), hexadecimal(take(kWordsInALine)));
    default:
      const uint32_t value = take(1).front();
      return with_fields(fmt::format("{} = {:#x}", to_string(address), value),
                         describe_value(address, value));
  }
}

/// Five words of a CDO can fill millions, which are not worth a line each.
bool is_long_fill(const BlockWrite& write) {
  return write.words.size() > kWordsInALine &&
         std::ranges::count(write.words, write.words[0]) == std::ssize(write.words);
}

std::string describe(const BlockWrite& write) {
  if (write.words.empty()) return fmt::format("block  {}  empty", to_string(write.address));
  if (is_long_fill(write)) {
    return fmt::format("block  {} = {:08x}, {} times", to_string(write.address), write.words[0],
                       write.words.size());
  }
  std::string text;
  for (std::span<const uint32_t> rest = write.words; !rest.empty();) {
    Address address = write.address;
    address.offset += (write.words.size() - rest.size()) * kWordBytes;
    text += text.empty() ? "block  " : "\n       ";
    text += describe_front(address, rest);
  }
  return text;
}

std::string describe(const WriteHostDescriptor& write) {
  return with_fields(
      fmt::format("write  {} bd[{}] in buffer {}{}", to_string(Tile{write.column, kShimRow}),
                  write.descriptor, write.argument,
                  write.columns == 1 ? "" : fmt::format(", {} columns", write.columns)),
      describe_descriptor(TileKind::kShim, write.words));
}

std::string describe(const PatchAddress& patch) {
  return fmt::format("patch  {} = buffer {} + {:#x} bytes", to_string(patch.address),
                     patch.argument, patch.offset);
}

std::string describe(const WaitForToken& wait) {
  std::string text =
      fmt::format("wait   {} {}[{}] for a token", to_string(wait.tile),
                  wait.direction == Direction::kS2mm ? "s2mm" : "mm2s", wait.channel);
  if (wait.columns != 1 || wait.rows != 1)
    text += fmt::format("  columns={} rows={}", wait.columns, wait.rows);
  return text;
}

std::string describe(const Opaque& command) {
  if (command.without_effect && command.words.size() > kWordsInALine) return command.name;
  return with_fields(command.name, hexadecimal(command.words));
}

}  // namespace

std::string to_string(const Operation& operation) {
  return std::visit([](const auto& alternative) { return describe(alternative); }, operation);
}

}  // namespace npuforge::xdna
