// JSON from anyone, as a tree whose size and making are bounded.
#pragma once

#include <cstddef>
#include <exception>
#include <nlohmann/json_fwd.hpp>
#include <string_view>

namespace npuforge::json {

/// Copying, comparing and printing a tree recurse.
inline constexpr size_t kMaxDepth = 64;
/// A value of two bytes takes up to a hundred in a tree.
inline constexpr size_t kMaxValues = 2'000'000;

/// For the events of any parser: `depth` arrays and objects are open, and `count` values are read.
void check_depth(size_t depth);
void check_count(size_t count);

/// Refuses with the message of the parser's `error`.
[[noreturn]] void reject_malformed(const std::exception& error);

/// Refuses anything but an object. Keys keep their order, so finding one takes linear time, which
/// `most_keys` of each object bounds. A repeated key keeps its first place and its last value.
nlohmann::ordered_json parse_object(std::string_view text, size_t most_keys = kMaxValues);

}  // namespace npuforge::json
