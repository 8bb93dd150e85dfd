// Functions of this machine that stand in for the programs of XDNA cores. Link npuforge::dataflow.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "npuforge/element_type.h"
#include "npuforge/error.h"
#include "npuforge/short_floats.h"

namespace npuforge {

struct KernelPort {
  std::string name;
  ElementType type = ElementType::kUint8;  ///< of a parameter, or of a buffer's elements
};

/// The operands of one call, each list in the order of the kernel's ports.
struct KernelCall {
  std::span<const std::span<uint8_t>> buffers;
  /// As the core loads them: untyped. `parameter_from_word` gives them their meaning.
  std::span<const uint32_t> words;
};

/// What it throws ends the application's call.
using KernelFunction = std::function<void(const KernelCall&)>;

struct HostKernel {
  std::string name;
  std::vector<KernelPort> buffers;  ///< inputs, then outputs
  std::vector<KernelPort> parameters;
  /// Called once for each core that uses the kernel, and again after a reset. State that lasts from
  /// call to call belongs in the function that it returns.
  std::function<KernelFunction()> instantiate;
  /// The bytes of each output, given those of each input. Empty if the kernel does not know.
  std::function<std::vector<size_t>(std::span<const size_t> input_bytes)> output_bytes;
};

/// Our kernels: Riallto's library under its function and port names, and the line kernels of AMD's
/// prebuilt applications. Each has one output, and refuses a length that its buffers do not hold.
std::span<const HostKernel> library_kernels();

/// The first of `own` with that name, else the library's, else null. "own:NAME" is looked for in
/// `own` alone, and "library:NAME" in the library alone.
const HostKernel* find_kernel(std::string_view name, std::span<const HostKernel> own = {});

template <typename T>
constexpr ElementType element_type_of() {
  using enum ElementType;
  if constexpr (std::is_same_v<T, bool>) {
    return kBool;
  } else if constexpr (std::is_same_v<T, Bfloat16>) {
    return kBfloat16;
  } else if constexpr (std::is_same_v<T, Float16>) {
    return kFloat16;
  } else if constexpr (std::is_same_v<T, float> || std::is_same_v<T, double>) {
    return sizeof(T) == 4 ? kFloat32 : kFloat64;
  } else {
    static_assert(std::is_integral_v<T>, "a port holds integers, bool, float, bfloat16 or float16");
    constexpr ElementType kSigned[] = {kInt8, kInt16, kInt32, kInt64};
    constexpr ElementType kUnsigned[] = {kUint8, kUint16, kUint32, kUint64};
    return (std::is_signed_v<T> ? kSigned : kUnsigned)[std::countr_zero(sizeof(T))];
  }
}

/// What a core's function sees of a word: its low bits, taken as a T.
template <typename T>
T parameter_from_word(uint32_t word) {
  static_assert(sizeof(T) <= sizeof word, "a run-time parameter has at most 32 bits");
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(word);
  } else if constexpr (sizeof(T) == 2) {
    return std::bit_cast<T>(static_cast<uint16_t>(word));
  } else {
    return std::bit_cast<T>(word);
  }
}

namespace detail {

struct KernelArgument {
  bool is_buffer;
  ElementType type;
};

HostKernel declare_kernel(std::string name, std::span<const KernelArgument> arguments,
                          std::span<const std::string> names);

template <typename T>
T next_argument(const KernelCall& call, size_t& buffer, size_t& word) {
  if constexpr (std::is_pointer_v<T>) {
    return reinterpret_cast<T>(call.buffers[buffer++].data());
  } else {
    return parameter_from_word<T>(call.words[word++]);
  }
}

/// Braces evaluate a constructor's arguments from left to right, which a call does not promise.
template <typename... Arguments>
struct OrderedCall {
  OrderedCall(void (*function)(Arguments...), Arguments... arguments) { function(arguments...); }
};

}  // namespace detail

/// A kernel whose ports come from the signature: pointers are buffers, all else are parameters.
/// `names` has one for each argument; without it they are arg0, arg1, ... As on the chip, nothing
/// keeps the function inside its buffers. Unlike there, all cores share its static variables.
template <typename... Arguments>
HostKernel make_kernel(const std::string& name, void (*function)(Arguments...),
                       const std::vector<std::string>& names = {}) {
  const std::array<detail::KernelArgument, sizeof...(Arguments)> arguments = {
      detail::KernelArgument{
          std::is_pointer_v<Arguments>,
          element_type_of<std::remove_cv_t<std::remove_pointer_t<Arguments>>>()}...};
  HostKernel kernel = detail::declare_kernel(name, arguments, names);
  kernel.instantiate = [function]() -> KernelFunction {
    return [function](const KernelCall& call) {
      size_t buffer = 0;
      size_t word = 0;
      detail::OrderedCall<Arguments...>{function,
                                        detail::next_argument<Arguments>(call, buffer, word)...};
    };
  };
  return kernel;
}

}  // namespace npuforge
