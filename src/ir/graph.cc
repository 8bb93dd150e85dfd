#include "ir/graph.h"

#include "base/error.h"

namespace npuforge::ir {

std::string_view name_of(const Operation& operation) {
  return std::visit(
      [](const auto& kind) {
        if constexpr (requires { kind.function; }) {
          return traits_of(kind.function).name;
        } else {
          return kind.kName;
        }
      },
      operation);
}

const Epilogue* epilogue_of(const Operation& operation) {
  return std::visit(
      [](const auto& kind) -> const Epilogue* {
        if constexpr (requires { kind.epilogue; }) return &kind.epilogue;
        return nullptr;
      },
      operation);
}

std::string describe_operator(size_t index, std::string_view type, std::string_view name) {
  return fmt::format("operator {} ({} '{}')", index, type, name);
}

}  // namespace npuforge::ir
