#include "formats/json/json.h"

#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "base/error.h"

namespace npuforge::json {
namespace {

using Json = nlohmann::ordered_json;

/// Takes the parser's events. The library's own builder searches an ordered object for each new
/// key, and copies all that is inside it whenever it grows.
class Builder {
 public:
  explicit Builder(size_t most_keys) : most_keys_(most_keys), open_(1) {}

  Json& result() { return open_[0].values[0]; }

  bool null() { return add(nullptr); }
  bool boolean(bool value) { return add(value); }
  bool number_integer(int64_t value) { return add(value); }
  bool number_unsigned(uint64_t value) { return add(value); }
  bool number_float(double value, const std::string&) { return add(value); }
  bool string(std::string& value) { return add(value); }
  bool binary(Json::binary_t&) { return false; }

  bool key(std::string& name) {
    std::vector<std::string>& keys = open_.back().keys;
    if (keys.size() == most_keys_)
      base::reject("an object of the JSON has more than {} keys", most_keys_);
    keys.push_back(name);
    return true;
  }

  bool start_object(size_t size) { return start_array(size); }
  bool start_array(size_t) {
    check_depth(open_.size());
    open_.emplace_back();
    return true;
  }

  bool end_array() { return close(std::move(open_.back().values)); }
  bool end_object() {
    auto& [keys, values] = open_.back();
    Json::object_t members;
    Json::object_t::Container& list = members;
    list.reserve(keys.size());
    std::map<std::string_view, size_t> places;
    for (size_t i = 0; i < keys.size(); ++i) {
      const auto [place, is_new] = places.try_emplace(keys[i], list.size());
      if (is_new) list.emplace_back(keys[i], nullptr);
      list[place->second].second = std::move(values[i]);
    }
    return close(std::move(members));
  }

  bool parse_error(size_t, const std::string&, const std::exception& error) {
    reject_malformed(error);
  }

 private:
  struct Container {
    std::vector<std::string> keys;  // none in an array
    Json::array_t values;
  };

  bool add(Json value) {
    check_count(++count_);
    open_.back().values.push_back(std::move(value));
    return true;
  }
  bool close(Json container) {
    open_.pop_back();
    return add(std::move(container));
  }

  size_t most_keys_;
  size_t count_ = 0;
  std::vector<Container> open_;
};

}  // namespace

void check_depth(size_t depth) {
  if (depth > kMaxDepth) base::reject("the JSON is nested more than {} deep", kMaxDepth);
}

void check_count(size_t count) {
  if (count > kMaxValues) base::reject("the JSON has more than {} values", kMaxValues);
}

void reject_malformed(const std::exception& error) {
  // The message starts with a code, and ends with the token that was being read, which may be huge
  // or not UTF-8.
  constexpr size_t kLongest = 240;
  const std::string_view message = error.what();
  std::string text(message.substr(message.find("] ") + 2, kLongest));
  for (char& byte : text) {
    if ((byte & 0x80) != 0) byte = '?';
  }
  base::reject("malformed JSON: {}", base::printable(text));
}

Json parse_object(std::string_view text, size_t most_keys) {
  Builder builder(most_keys);
  Json::sax_parse(text, &builder);
  if (!builder.result().is_object()) base::reject("the JSON must be an object");
  return std::move(builder.result());
}

}  // namespace npuforge::json
