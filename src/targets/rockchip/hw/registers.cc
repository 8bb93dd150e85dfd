#include "targets/rockchip/hw/registers.h"

#include <algorithm>

#include "base/error.h"

namespace npuforge::rockchip {
namespace {

#define NPUFORGE_ROCKCHIP_ROW(...) NPUFORGE_ROCKCHIP_FIELD(__VA_ARGS__),
constexpr Field kFields[] = {
    NPUFORGE_ROCKCHIP_ALL(NPUFORGE_ROCKCHIP_NOTHING, NPUFORGE_ROCKCHIP_ROW)};

static_assert(std::ranges::is_sorted(kRegisters, {}, &Register::offset));
static_assert(std::ranges::adjacent_find(kFields,
                                         [](const Field& first, const Field& second) {
                                           return first.offset == second.offset
                                                      ? first.low <= second.high
                                                      : first.offset > second.offset;
                                         }) == std::end(kFields),
              "fields are in order and do not overlap");

/// By offset / 4. The simulator looks up every command of every run.
constexpr auto kIndices = [] {
  std::array<int16_t, 0x2000> indices{};
  indices.fill(-1);
  for (size_t i = 0; i < kRegisters.size(); ++i) indices[kRegisters[i].offset / 4] = i;
  return indices;
}();

}  // namespace

int register_index(uint16_t offset) {
  return offset % 4 == 0 && offset / 4U < kIndices.size() ? kIndices[offset / 4] : -1;
}

const Register* register_at(uint16_t offset) {
  const int index = register_index(offset);
  return index < 0 ? nullptr : &kRegisters[index];
}

const Unit* unit_at(uint16_t offset) {
  const auto* unit = std::ranges::find(kUnits, offset >> 12, &Unit::page);
  return unit == kUnits.end() ? nullptr : unit;
}

std::span<const Field> fields_of(uint16_t offset) {
  return {std::ranges::lower_bound(kFields, offset, {}, &Field::offset),
          std::ranges::upper_bound(kFields, offset, {}, &Field::offset)};
}

uint32_t unknown_bits(uint16_t offset, uint32_t word) {
  for (const Field& field : fields_of(offset)) word &= ~field.mask();
  return word;
}

std::string name_of(const Field& field) {
  return fmt::format("{}.{}", unit_at(field.offset)->name, field.name);
}

}  // namespace npuforge::rockchip
