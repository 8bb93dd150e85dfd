#include "targets/xdna/hw/descriptor.h"

#include <algorithm>
#include <bit>
#include <cstddef>

#include "base/error.h"
#include "targets/xdna/hw/field.h"

namespace npuforge::xdna {
namespace {

/// A Descriptor, member by member.
using Members = std::array<int64_t, sizeof(Descriptor) / sizeof(int64_t)>;

constexpr Members kDefaults = std::bit_cast<Members>(Descriptor{});

/// Where a kind of tile stores a member, or the part of one from bit `shift` up.
struct Placement {
  size_t member;
  int word;
  Field field;
  int shift = 0;
};

constexpr auto kSigned = Field::Coding::kSigned;
constexpr auto kMinusOne = Field::Coding::kMinusOne;

// clang-format off
#define INDEX(member) (offsetof(Descriptor, member) / sizeof(int64_t))
#define SCALAR(member, word, ...) {INDEX(member), word, {#member, __VA_ARGS__}}
#define ELEMENT(member, index, word, ...) {INDEX(member) + (index), word, {#member #index, __VA_ARGS__}}

#define PACKET_FIELDS(word)                                        \
  SCALAR(packet, word, 30, 30), SCALAR(out_of_order_id, word, 29, 24), \
  SCALAR(packet_id, word, 23, 19), SCALAR(packet_type, word, 18, 16)

#define LOCK_AND_CHAIN_FIELDS(word)                                                      \
  SCALAR(acquire_enable, word, 12, 12), SCALAR(acquire_id, word, 3, 0),                  \
  SCALAR(acquire_value, word, 11, 5, kSigned),                                           \
  SCALAR(release_id, word, 16, 13), SCALAR(release_value, word, 24, 18, kSigned),        \
  SCALAR(use_next, word, 26, 26), SCALAR(next, word, 30, 27), SCALAR(valid, word, 25, 25), \
  SCALAR(suppress_tlast, word, 31, 31)

constexpr Placement kShim[] = {
    SCALAR(length, 0, 31, 0),
    SCALAR(address, kShimAddressWord, 31, 2),
    {INDEX(address), 2, {"address_high", 15, 0}, 30}, PACKET_FIELDS(2),
    ELEMENT(wrap, 0, 3, 29, 20), ELEMENT(step, 0, 3, 19, 0, kMinusOne), SCALAR(secure, 3, 30, 30),
    ELEMENT(wrap, 1, 4, 29, 20), ELEMENT(step, 1, 4, 19, 0, kMinusOne), SCALAR(burst, 4, 31, 30),
    ELEMENT(step, 2, 5, 19, 0, kMinusOne),
    SCALAR(smid, 5, 31, 28), SCALAR(cache, 5, 27, 24), SCALAR(qos, 5, 23, 20),
    SCALAR(iteration_current, 6, 31, 26), SCALAR(iteration_wrap, 6, 25, 20, kMinusOne),
    SCALAR(iteration_step, 6, 19, 0, kMinusOne),
    LOCK_AND_CHAIN_FIELDS(7),
};

constexpr Placement kMemory[] = {
    SCALAR(length, 0, 16, 0), SCALAR(packet, 0, 31, 31), SCALAR(packet_type, 0, 30, 28),
    SCALAR(packet_id, 0, 27, 23), SCALAR(out_of_order_id, 0, 22, 17),
    SCALAR(address, 1, 18, 0), SCALAR(use_next, 1, 19, 19), SCALAR(next, 1, 25, 20),
    ELEMENT(pad_before, 0, 1, 31, 26),
    ELEMENT(wrap, 0, 2, 26, 17), ELEMENT(step, 0, 2, 16, 0, kMinusOne),
    SCALAR(suppress_tlast, 2, 31, 31),
    ELEMENT(wrap, 1, 3, 26, 17), ELEMENT(step, 1, 3, 16, 0, kMinusOne),
    ELEMENT(pad_before, 1, 3, 31, 27),
    ELEMENT(wrap, 2, 4, 26, 17), ELEMENT(step, 2, 4, 16, 0, kMinusOne),
    ELEMENT(pad_before, 2, 4, 30, 27), SCALAR(compress, 4, 31, 31),
    ELEMENT(step, 3, 5, 16, 0, kMinusOne), ELEMENT(pad_after, 0, 5, 22, 17),
    ELEMENT(pad_after, 1, 5, 27, 23), ELEMENT(pad_after, 2, 5, 31, 28),
    SCALAR(iteration_current, 6, 28, 23), SCALAR(iteration_wrap, 6, 22, 17, kMinusOne),
    SCALAR(iteration_step, 6, 16, 0, kMinusOne),
    SCALAR(acquire_enable, 7, 15, 15), SCALAR(acquire_id, 7, 7, 0),
    SCALAR(acquire_value, 7, 14, 8, kSigned),
    SCALAR(release_id, 7, 23, 16), SCALAR(release_value, 7, 30, 24, kSigned),
    SCALAR(valid, 7, 31, 31),
};

constexpr Placement kCompute[] = {
    SCALAR(length, 0, 13, 0), SCALAR(address, 0, 27, 14),
    SCALAR(compress, 1, 31, 31), PACKET_FIELDS(1),
    ELEMENT(step, 0, 2, 12, 0, kMinusOne), ELEMENT(step, 1, 2, 25, 13, kMinusOne),
    ELEMENT(wrap, 0, 3, 20, 13), ELEMENT(wrap, 1, 3, 28, 21), ELEMENT(step, 2, 3, 12, 0, kMinusOne),
    SCALAR(iteration_current, 4, 24, 19), SCALAR(iteration_wrap, 4, 18, 13, kMinusOne),
    SCALAR(iteration_step, 4, 12, 0, kMinusOne),
    LOCK_AND_CHAIN_FIELDS(5),
};
// clang-format on

std::span<const Placement> placements_of(TileKind kind) {
  if (kind == TileKind::kShim) return kShim;
  if (kind == TileKind::kMemory) return kMemory;
  return kCompute;
}

/// The first placement of `member` in any kind of tile, for its name; null for the one member that
/// none stores.
const Placement* any_placement_of(size_t member) {
  for (const TileKind kind : {TileKind::kShim, TileKind::kMemory}) {
    for (const Placement& placement : placements_of(kind))
      if (placement.member == member) return &placement;
  }
  return nullptr;
}

Descriptor highest_values(TileKind kind) {
  Members members = kDefaults;
  for (const auto& [member, word, field, shift] : placements_of(kind))
    members[member] = (shift == 0 ? 0 : members[member]) + (field.highest() << shift);
  return std::bit_cast<Descriptor>(members);
}

}  // namespace

DescriptorWords pack(TileKind kind, const Descriptor& descriptor) {
  const auto members = std::bit_cast<Members>(descriptor);
  const auto highest = std::bit_cast<Members>(descriptor_limits(kind));
  for (size_t i = 0; i < members.size(); ++i) {
    if (members[i] == kDefaults[i]) continue;
    const Placement* placement = any_placement_of(i);
    const std::string_view name = placement ? placement->field.name : "wrap3";
    if (placement == nullptr || highest[i] == kDefaults[i])
      base::reject("a {}'s descriptor has no {}", name_of(kind), name);
    if (members[i] < placement->field.lowest() || members[i] > highest[i]) {
      base::reject("{} is {}, but a {}'s descriptor holds {} to {}", name, members[i],
                   name_of(kind), placement->field.lowest(), highest[i]);
    }
  }
  DescriptorWords words{};
  for (const auto& [member, word, field, shift] : placements_of(kind)) {
    const int64_t part = members[member] >> shift;
    words[word] |= field.put(field.coding == Field::Coding::kPlain ? part & field.highest() : part);
  }
  return words;
}

Descriptor unpack_descriptor(TileKind kind, std::span<const uint32_t> words) {
  DescriptorWords all{};
  std::copy_n(words.begin(), std::min(words.size(), all.size()), all.begin());
  Members members = kDefaults;
  for (const auto& [member, word, field, shift] : placements_of(kind))
    members[member] = (shift == 0 ? 0 : members[member]) + (field.get(all[word]) << shift);
  return std::bit_cast<Descriptor>(members);
}

const Descriptor& descriptor_limits(TileKind kind) {
  static const std::array limits{highest_values(TileKind::kShim), highest_values(TileKind::kMemory),
                                 highest_values(TileKind::kCompute)};
  return limits[static_cast<size_t>(kind)];
}

std::string describe_descriptor(TileKind kind, std::span<const uint32_t> words, int first) {
  std::string text;
  for (size_t i = 0; i < words.size(); ++i) {
    uint32_t unknown = words[i];
    for (const auto& [member, word, field, shift] : placements_of(kind)) {
      if (word != first + static_cast<int>(i) || (words[i] & field.mask()) == 0) continue;
      unknown &= ~field.mask();
      text += member == INDEX(address) ? fmt::format(" {}={:#x}", field.name, field.get(words[i]))
                                       : fmt::format(" {}={}", field.name, field.get(words[i]));
    }
    if (unknown != 0) text += fmt::format(" unknown_bits{}={:#x}", first + i, unknown);
  }
  return text.empty() ? text : text.substr(1);
}

}  // namespace npuforge::xdna
