// Makes a C++ function the kernel of a shared object, which `load_kernel` reads:
//
//   void scale(const float* in, float* out, uint32_t count, float gain) { ... }
//   NPUFORGE_EXPORT_KERNEL(scale, "in out count gain")
//
// Compile it with -std=c++17 -shared -fPIC -fvisibility=hidden. It needs no library. The Python
// builder compiles this with every kernel, so it includes next to nothing.
#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#include "npuforge/short_floats.h"

namespace npuforge::exported {

struct Argument {
  bool is_buffer;
  const char* type;  ///< as `name_of` spells it
};

struct Kernel {
  const char* name;
  const char* argument_names;  ///< separated by spaces
  const Argument* arguments;   ///< ended by one without a type
  void (*call)(void* const* buffers, const uint32_t* words);
};

/// What is no number, such as void or a struct, counts as bytes.
template <typename T>
constexpr const char* type_name() {
  if constexpr (std::is_enum_v<T>) {
    return type_name<std::underlying_type_t<T>>();
  } else if constexpr (std::is_same_v<T, bool>) {
    return "bool";
  } else if constexpr (std::is_integral_v<T>) {
    const char* name = sizeof(T) == 1   ? "uint8"
                       : sizeof(T) == 2 ? "uint16"
                       : sizeof(T) == 4 ? "uint32"
                                        : "uint64";
    return std::is_signed_v<T> ? name + 1 : name;
  } else if constexpr (std::is_floating_point_v<T>) {
    return sizeof(T) == 4 ? "float32" : "float64";
  } else if constexpr (std::is_same_v<T, Bfloat16>) {
    return "bfloat16";
  } else {
    return std::is_same_v<T, Float16> ? "float16" : "uint8";
  }
}

template <typename T>
T argument_from(void* const* buffers, const uint32_t* words, int index) {
  if constexpr (std::is_pointer_v<T>) {
    return static_cast<T>(buffers[index]);
  } else if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(words[index]);
  } else {
    static_assert(std::is_floating_point_v<T> || std::is_enum_v<T> || std::is_same_v<T, Bfloat16> ||
                      std::is_same_v<T, Float16>,
                  "an argument of a kernel must be a pointer or a number");
    T value{};
    std::memcpy(static_cast<void*>(&value), words + index, sizeof(T) < 4 ? sizeof(T) : 4);
    return value;
  }
}

template <auto kFunction, typename... Arguments>
struct Adapter {
  static constexpr Argument kArguments[] = {
      {std::is_pointer_v<Arguments>,
       type_name<std::remove_cv_t<std::remove_pointer_t<Arguments>>>()}...,
      {}};

  /// Among the buffers, or among the parameters.
  static constexpr int index_of(size_t argument) {
    int index = 0;
    for (size_t earlier = 0; earlier < argument; ++earlier)
      index += kArguments[earlier].is_buffer == kArguments[argument].is_buffer;
    return index;
  }

  template <size_t... kPlaces>
  static void call_with(void* const* buffers, const uint32_t* words,
                        std::index_sequence<kPlaces...> /*places*/) {
    kFunction(argument_from<Arguments>(buffers, words, index_of(kPlaces))...);
  }

  static void call(void* const* buffers, const uint32_t* words) {
    call_with(buffers, words, std::index_sequence_for<Arguments...>());
  }
};

template <auto kFunction, typename Result, typename... Arguments>
constexpr Kernel describe(Result (*)(Arguments...), const char* name, const char* argument_names) {
  static_assert(std::is_void_v<Result>, "a kernel must return void, and write to its last buffers");
  using Adapted = Adapter<kFunction, Arguments...>;
  return {name, argument_names, Adapted::kArguments, Adapted::call};
}

}  // namespace npuforge::exported

/// The number in the symbol is the version of `exported::Kernel`.
#define NPUFORGE_EXPORT_KERNEL(function, argument_names) \
  extern "C" __attribute__((visibility("default")))      \
  const npuforge::exported::Kernel npuforge_kernel_1 =   \
      npuforge::exported::describe<function>(function, #function, argument_names);
