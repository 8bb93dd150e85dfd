// Limits as the tables show them: numbered from 1, after the letter of their list if it has one.
#pragma once

#include <fmt/format.h>

#include <string>
#include <vector>

#include "compiler/limits.h"

namespace npuforge {

template <typename Subject>
std::string limit_rows(const compiler::Limits<Subject>& limits, std::string_view letter = {}) {
  std::string rows;
  for (size_t number = 1; const compiler::Limit<Subject>& limit : limits.list)
    rows += fmt::format("| {}{} | {} | {} |\n", letter, number++, limit.sentence, limit.way_out);
  return rows;
}

/// "Q3, Q4, Q6": those that are about any of `kinds`.
template <typename Subject>
std::string limit_numbers(const compiler::Limits<Subject>& limits, uint32_t kinds,
                          std::string_view letter = {}) {
  std::vector<std::string> numbers;
  for (const size_t place : limits.about(kinds))
    numbers.push_back(fmt::format("{}{}", letter, place + 1));
  return fmt::to_string(fmt::join(numbers, ", "));
}

}  // namespace npuforge
