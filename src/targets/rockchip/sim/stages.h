// The DPU's point-wise arithmetic as a list of simple stages. BS, BN, EW, the table and the output
// converter all come down to these, and stages that change nothing are left out.
#pragma once

#include <optional>
#include <vector>

#include "kernels/tiled_convolution.h"
#include "targets/rockchip/hw/rounding.h"
#include "targets/rockchip/sim/core_state.h"
#include "targets/rockchip/sim/cube.h"

namespace npuforge::rockchip {

using kernels::kSlabChannels;

/// Stages work on blocks of [pixel][kSlabChannels] values, with at most this many pixels.
constexpr size_t kBlockPixels = 128;

/// A cube that DPU_RDMA reads.
struct Source {
  Precision type = Precision::kInt8;
  Cube cube;
  Placement placement;
};

struct Operand {
  static constexpr size_t kBlockChannels = 8;
  enum class Kind : uint8_t { kImmediate, kPerChannel, kPerPixel };

  Kind kind = Kind::kImmediate;
  /// By channel modulo their number. A double holds every int32 and every float.
  std::array<double, kBlockChannels> registers{};
  /// Per channel: the first value, and the bytes from one block of channels to the next.
  const uint8_t* values = nullptr;
  Precision type = Precision::kInt32;
  size_t block_pitch = 0;

  /// Not per pixel.
  double of_channel(size_t channel) const;
  bool is_uniform() const;
};

struct Stage {
  enum class Op : uint8_t { kMaximum, kMinimum, kAdd, kDivide, kSubtract, kMultiply, kLookUp };

  Op op = Op::kAdd;
  Operand operand;
  Converter converter;  ///< of an integer operand
  // The rest is for kMultiply. Floats are not shifted.
  int shift = 0;
  int negative_shift = 0;  ///< for negative products
  bool ties_up = false;
  bool only_negative = false;  ///< other values pass unchanged
};

/// Two tables with linear interpolation: the first below `halves[1].start`, the second from there.
struct LookupTable {
  struct Slope {
    int32_t scale = 0;
    int shift = 0;
    bool operator==(const Slope&) const = default;
  };
  struct Half {
    int32_t start = 0;
    int32_t end = 0;
    int step_log2 = 0;
    Slope below;
    Slope above;
    bool operator==(const Half&) const = default;
  };

  std::array<Half, 2> halves;
  LutEntries entries{};

  int32_t operator()(int32_t value) const;
  /// The same for floats. It points into `entries`.
  kernels::Interpolation for_floats() const;
  bool operator==(const LookupTable&) const = default;
};

struct Pointwise {
  bool is_float = false;  ///< values are float; otherwise int32, and saturate after every stage
  size_t channels = 1;    ///< the real ones
  std::vector<Stage> stages;
  std::optional<Source> operand_cube;            ///< for the one stage whose operand is per pixel
  std::shared_ptr<const LookupTable> table;      ///< for the one stage that looks up
  std::optional<Operand> weight_offsets;         ///< the convolution's to apply
  std::vector<base::ByteView> channel_operands;  ///< the memory of all per-channel operands
};

/// The field's value, if it is a type that the DPU is modelled for.
Precision decode_type(const Snapshot& registers, const Field& field);

enum class Reader { kMain, kOperand };
/// The first `channels` of what one of DPU_RDMA's readers fetches.
Source decode_source(const Snapshot& registers, Reader reader, Precision type, size_t channels,
                     const runtime::SimulatedMemory& memory);

Pointwise decode_pointwise(const Snapshot& registers, const LutEntries& lut,
                           const runtime::SimulatedMemory& memory);

/// The plain twin of every faster path. `Value` is float or int32_t, and `operands` is the same
/// block of the operand cube, if there is one.
template <typename Value>
void apply_stages(const kernels::FloatKernels& micro, const Pointwise& pointwise, size_t slab,
                  size_t pixels, const Value* operands, Value* values);

/// One integer stage on one value, given its operand before the converter.
int32_t apply_stage(const Pointwise& pointwise, const Stage& stage, int32_t value, int32_t operand);

}  // namespace npuforge::rockchip
