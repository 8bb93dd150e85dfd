// A reader spells one kind of TFLite operator in the Graph's operators.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "formats/tflite/lowering.h"

namespace npuforge::tflite {

using OperatorReader = void (*)(Lowering&);

/// Null for an unsupported operator.
OperatorReader find_reader(std::string_view type);

/// Their names, separated by commas.
std::string supported_operators();

struct NamedReader {
  std::string_view type;
  OperatorReader read;
};

// One table for each file of readers.
std::span<const NamedReader> activation_readers();
std::span<const NamedReader> arithmetic_readers();
std::span<const NamedReader> layer_readers();
std::span<const NamedReader> movement_readers();
std::span<const NamedReader> slice_readers();
std::span<const NamedReader> vision_readers();

}  // namespace npuforge::tflite
