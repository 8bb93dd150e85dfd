// The units of one NPU core and their registers, as data. Code names a field as `cna::stride_x`;
// a disassembler walks `fields_of`.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "base/bit_field.h"
#include "targets/rockchip/hw/register_list.h"

namespace npuforge::rockchip {

struct Unit {
  std::string_view name;
  uint16_t target;      ///< of the commands that write it
  uint16_t page;        ///< the top four bits of its registers' offsets
  uint32_t enable_bit;  ///< in a task's start word
};

constexpr Unit kPc{"PC", 0x0101, 0, 0};
constexpr Unit kCna{"CNA", 0x0201, 1, 0x01};
constexpr Unit kCore{"CORE", 0x0801, 3, 0x04};
constexpr Unit kDpu{"DPU", 0x1001, 4, 0x08};
constexpr Unit kDpuRdma{"DPU_RDMA", 0x2001, 5, 0x10};
constexpr Unit kPpu{"PPU", 0x4001, 6, 0x20};
constexpr Unit kPpuRdma{"PPU_RDMA", 0x8001, 7, 0x40};
inline constexpr std::array kUnits{kPc, kCna, kCore, kDpu, kDpuRdma, kPpu, kPpuRdma};

/// The targets of commands that write no register.
constexpr uint16_t kNoOperationTarget = 0x0000;
constexpr uint16_t kMarkerTarget = 0x0041;
constexpr uint16_t kStartTarget = 0x0081;
constexpr uint16_t kStartOffset = 0x0008;

/// The values of the `precision` fields.
enum class Precision : uint8_t { kInt8, kInt16, kFloat16, kBfloat16, kInt32, kFloat32, kInt4 };

/// The values of `cna::mode`.
constexpr int kDirectMode = 0;
constexpr int kDepthwiseMode = 3;
/// The value of `cna::packed_channels` for one channel.
constexpr int kOnePackedChannel = 8;

enum class FieldKind : uint8_t {
  kNumber,
  kSigned,
  kCount,       ///< stored minus one
  kAddress,     ///< a number that a relocation fills in
  kHint,        ///< steers how the chip works or repeats another field; the simulator ignores it
  kUnmodelled,  ///< the simulator refuses anything but zero
};

struct Register {
  uint16_t offset;
  std::string_view name;
};

struct Field : base::BitField {
  uint16_t offset;  ///< of its register
  FieldKind kind;
};

constexpr Field::Coding coding_of(FieldKind kind) {
  if (kind == FieldKind::kSigned) return Field::Coding::kSigned;
  return kind == FieldKind::kCount ? Field::Coding::kMinusOne : Field::Coding::kPlain;
}

#define NPUFORGE_ROCKCHIP_FIELD(offset, name, high, low, kind) \
  Field { {#name, high, low, coding_of(FieldKind::kind)}, offset, FieldKind::kind }
#define NPUFORGE_ROCKCHIP_NOTHING(...)
#define NPUFORGE_ROCKCHIP_CONSTANT(offset, name, high, low, kind) \
  inline constexpr Field name = NPUFORGE_ROCKCHIP_FIELD(offset, name, high, low, kind);
#define NPUFORGE_ROCKCHIP_CONSTANTS(unit, LIST)               \
  namespace unit {                                            \
  LIST(NPUFORGE_ROCKCHIP_NOTHING, NPUFORGE_ROCKCHIP_CONSTANT) \
  }

NPUFORGE_ROCKCHIP_CONSTANTS(pc, NPUFORGE_ROCKCHIP_PC)
NPUFORGE_ROCKCHIP_CONSTANTS(cna, NPUFORGE_ROCKCHIP_CNA)
NPUFORGE_ROCKCHIP_CONSTANTS(core, NPUFORGE_ROCKCHIP_CORE)
NPUFORGE_ROCKCHIP_CONSTANTS(dpu, NPUFORGE_ROCKCHIP_DPU)
NPUFORGE_ROCKCHIP_CONSTANTS(dpu_rdma, NPUFORGE_ROCKCHIP_DPU_RDMA)
NPUFORGE_ROCKCHIP_CONSTANTS(ppu, NPUFORGE_ROCKCHIP_PPU)
NPUFORGE_ROCKCHIP_CONSTANTS(ppu_rdma, NPUFORGE_ROCKCHIP_PPU_RDMA)

/// Whether `offset` is that of the register with which a unit chooses its bank.
constexpr bool is_pointer(uint16_t offset) {
  return (offset & 0xFFF) == (dpu::bank.offset & 0xFFF);
}

namespace detail {
#define NPUFORGE_ROCKCHIP_ALL(R, F) \
  NPUFORGE_ROCKCHIP_PC(R, F)        \
  NPUFORGE_ROCKCHIP_CNA(R, F)       \
  NPUFORGE_ROCKCHIP_CORE(R, F)      \
  NPUFORGE_ROCKCHIP_DPU(R, F)       \
  NPUFORGE_ROCKCHIP_DPU_RDMA(R, F) NPUFORGE_ROCKCHIP_PPU(R, F) NPUFORGE_ROCKCHIP_PPU_RDMA(R, F)
#define NPUFORGE_ROCKCHIP_REGISTER(offset, name) Register{offset, #name},
inline constexpr Register kRegisters[] = {
    NPUFORGE_ROCKCHIP_ALL(NPUFORGE_ROCKCHIP_REGISTER, NPUFORGE_ROCKCHIP_NOTHING)};
}  // namespace detail

/// By rising offset.
inline constexpr std::span<const Register> kRegisters = detail::kRegisters;

/// A register's place in `kRegisters`, or -1 if there is none at `offset`.
int register_index(uint16_t offset);

/// Null if there is none.
const Register* register_at(uint16_t offset);
const Unit* unit_at(uint16_t offset);

/// Highest bits first; empty if there is no register at `offset`.
std::span<const Field> fields_of(uint16_t offset);

/// The bits of `word` that are set but belong to no field.
uint32_t unknown_bits(uint16_t offset, uint32_t word);

/// Such as "CNA.stride_x".
std::string name_of(const Field& field);

/// A value for every register of a core.
struct RegisterValues {
  std::array<uint32_t, std::size(detail::kRegisters)> words{};  ///< in the order of `kRegisters`

  uint32_t word(const Field& field) const { return words[register_index(field.offset)]; }
  int64_t operator[](const Field& field) const { return field.get(word(field)); }
  bool is_set(const Field& field) const { return field.bits(word(field)) != 0; }
  void set(const Field& field, int64_t meaning) {
    words[register_index(field.offset)] = field.with(word(field), meaning);
  }

  bool operator==(const RegisterValues&) const = default;
};

}  // namespace npuforge::rockchip
