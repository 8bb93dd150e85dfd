#include "targets/vivante/compile/table.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "compiler/byte_functions.h"
#include "numeric/float16.h"
#include "targets/vivante/hw/tp_table.h"

namespace npuforge::vivante {
namespace {

/// The unsigned output for each unsigned input.
using Response = std::array<int, 256>;

constexpr int kFractionBits = 15;
constexpr int kLeastExponent = -14;
constexpr uint32_t kSignBit = 1U << 20;
constexpr uint32_t kLargestEntry = 0xF7FFF;

int result_of(const ir::Node& node, int value) {
  if (compiler::is_byte_function(node.op().operation))
    return compiler::apply_byte_function(node, value);
  const ir::Epilogue& epilogue = *ir::epilogue_of(node.op().operation);
  const int64_t scaled = epilogue.rescales[0].apply(value - node.input().zero_point());
  return static_cast<int>(
      std::clamp<int64_t>(scaled + node.output().zero_point(), epilogue.min, epilogue.max));
}

Response response_of(const ir::Node& node) {
  Response response{};
  for (int byte = 0; byte < 256; ++byte) {
    response[byte] = result_of(node, byte + numeric::lowest_8_bit(node.input().type)) -
                     numeric::lowest_8_bit(node.output().type);
  }
  return response;
}

/// The exponent's bits, and the fraction's rounded to even, of a normal number.
std::pair<uint32_t, uint32_t> fields_of(double magnitude) {
  const int exponent = std::ilogb(magnitude);
  return {(exponent - kLeastExponent + 1) << kFractionBits,
          std::lrint(std::ldexp(magnitude, kFractionBits - exponent)) - (1 << kFractionBits)};
}

uint32_t to_entry(double value) {
  if (std::abs(value) < std::ldexp(1, kLeastExponent)) return 0;
  const auto [exponent, fraction] = fields_of(std::abs(value));
  return (value < 0 ? kSignBit : 0) | std::min(exponent + fraction, kLargestEntry);
}

/// An input lies this `part` of the way from one entry to the next.
struct Position {
  size_t index;
  double part;

  explicit Position(int value)
      : index(numeric::to_float16(static_cast<float>(value)) >> kTableIndexShift),
        part((value - table_argument(index)) /
             (table_argument(index + 1) - table_argument(index))) {}
};

TablePlan measured(TpTable table, const Response& response) {
  int worst = 0;
  for (int byte = 0; byte < 256; ++byte) {
    const auto [index, part] = Position(byte - table.input_zero_point);
    const double value = std::lerp(from_table_entry(table.entries[index]),
                                   from_table_entry(table.entries[index + 1]), part);
    const double result = std::floor(value * table.factor() + 0.5) + table.output_zero_point;
    worst = std::max(worst,
                     std::abs(static_cast<int>(std::clamp(result, 0.0, 255.0)) - response[byte]));
  }
  return {std::move(table), worst};
}

/// Moves the entries until the lines between them pass through the values that round to the
/// response, or as near as they can.
TablePlan fit(const Response& response, uint8_t input_zero_point, uint8_t output_zero_point) {
  constexpr int kSweeps = 40;
  constexpr double kSlack = 0.45;
  std::vector<double> values(kTableEntries);
  std::vector<Position> positions;
  for (size_t index = 0; index < kTableEntries; ++index) {
    const double byte = std::clamp(table_argument(index) + input_zero_point, 0.0, 255.0);
    values[index] = response[std::lround(byte)];
  }
  for (int byte = 0; byte < 256; ++byte) positions.emplace_back(byte - input_zero_point);
  for (int sweep = 0; sweep < kSweeps; ++sweep) {
    // Where no line serves all of its inputs, the last sweeps settle between them.
    const double pace = sweep < kSweeps / 2 ? 1 : 0.1;
    for (int byte = 0; byte < 256; ++byte) {
      const auto [index, part] = positions[byte];
      const double value = std::lerp(values[index], values[index + 1], part);
      const double least = response[byte] == 0 ? -HUGE_VAL : response[byte] - kSlack;
      const double most = response[byte] == 255 ? HUGE_VAL : response[byte] + kSlack;
      const double move =
          pace * (std::clamp(value, least, most) - value) / (part * part + (1 - part) * (1 - part));
      values[index] += move * (1 - part);
      values[index + 1] += move * part;
    }
  }
  TpTable table{.input_zero_point = input_zero_point, .output_zero_point = output_zero_point};
  for (const double value : values) table.entries.push_back(to_entry(value - output_zero_point));
  return measured(std::move(table), response);
}

// Two tables have run on boards. They are reproduced bit for bit, oddities included, and serve
// wherever they give the response.

uint32_t absolute_entry(double argument, float /*scale*/) {
  const uint32_t entry = to_entry(std::abs(argument));
  return entry == 0 && std::signbit(argument) ? kSignBit : entry;
}

/// Its subnormal entries are 32 times too small, and a fraction that rounds up may lose its carry.
uint32_t logistic_entry(double argument, float scale) {
  const double least = std::ldexp(1, kLeastExponent);
  const float real = std::abs(argument) <= least ? 0 : static_cast<float>(argument) * scale;
  const float value = 1 / (1 + std::exp(-real));
  if (value < least) return std::lrint(std::ldexp(value, 24));
  const auto [exponent, fraction] = fields_of(value);
  return exponent | fraction;
}

std::optional<TablePlan> recorded_table(const ir::Node& node, const Response& response) {
  const float from = node.input().scale();
  const float to = node.output().scale();
  const auto plan = [&](auto entry_at, float scale, bool like_padding) -> std::optional<TablePlan> {
    if (!(scale > 0x1p-20F && scale < 0x1p20F && from > 0)) return std::nullopt;
    TpTable table{{},
                  unsigned_zero_point(node.input()),
                  unsigned_zero_point(node.output()),
                  scale,
                  like_padding};
    for (size_t index = 0; index < kTableEntries; ++index)
      table.entries.push_back(entry_at(table_argument(index), from));
    return measured(std::move(table), response);
  };
  for (auto candidate :
       {plan(absolute_entry, from / to, true), plan(logistic_entry, 1 / to, false)}) {
    if (candidate && candidate->worst_error <= 1) return candidate;
  }
  return std::nullopt;
}

}  // namespace

TablePlan plan_table(const ir::Node& node) {
  const Response response = response_of(node);
  if (node.as<ir::Map>()) {
    if (std::optional<TablePlan> plan = recorded_table(node, response)) return *std::move(plan);
  }
  // Most functions bend at the real zero. For the others, the fine entries go where they help.
  const uint8_t output_zero_point = unsigned_zero_point(node.output());
  TablePlan best = fit(response, unsigned_zero_point(node.input()), output_zero_point);
  for (int zero_point = 0; zero_point < 256 && best.worst_error > 1; ++zero_point) {
    TablePlan other = fit(response, zero_point, output_zero_point);
    if (other.worst_error < best.worst_error) best = std::move(other);
  }
  return best;
}

}  // namespace npuforge::vivante
