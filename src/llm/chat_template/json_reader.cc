#include "llm/chat_template/json_reader.h"

#include <map>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "formats/json/json.h"

namespace npuforge::llm::jinja {
namespace {

/// Takes the parser's events.
class Builder {
 public:
  explicit Builder(bool quoted) : quoted_(quoted), open_(1) {}

  const Value& result() const { return open_[0][0]; }

  bool null() { return add(Value::none()); }
  bool boolean(bool value) { return add(Value::boolean(value)); }
  bool number_integer(int64_t value) { return add(Value::integer(value)); }
  bool number_unsigned(uint64_t value) {
    return value <= INT64_MAX ? number_integer(static_cast<int64_t>(value))
                              : add(Value::real(static_cast<double>(value)));
  }
  bool number_float(double value, const std::string&) { return add(Value::real(value)); }
  bool binary(nlohmann::json::binary_t&) { return false; }
  bool string(std::string& value) { return add(Text(value, quoted_)); }
  bool key(std::string& name) { return string(name); }
  bool start_object(size_t size) { return start_array(size); }
  bool start_array(size_t) {
    if (open_.size() > kMaxNesting) base::reject("the JSON nests over {} levels deep", kMaxNesting);
    open_.emplace_back();
    return true;
  }
  bool end_array() { return close(std::move(open_.back())); }
  bool end_object() {
    // A repeated key keeps its first place and its last value. set_entry would be quadratic.
    const List& read = open_.back();
    List entries;
    std::map<std::string_view, size_t> places;
    for (size_t at = 0; at < read.size(); at += 2) {
      const auto [place, is_new] = places.try_emplace(read[at].text().view(), entries.size());
      if (is_new) entries.resize(entries.size() + 2, read[at]);
      entries[place->second + 1] = read[at + 1];
    }
    return close({std::move(entries), Kind::kDict});
  }
  bool parse_error(size_t, const std::string&, const std::exception& error) {
    json::reject_malformed(error);
  }

 private:
  bool add(Value value) {
    open_.back().push_back(std::move(value));
    return true;
  }
  bool close(Value container) {
    open_.pop_back();
    return add(std::move(container));
  }

  bool quoted_;
  std::vector<List> open_;
};

}  // namespace

Value read_json(std::string_view json, bool quoted) {
  Builder builder(quoted);
  nlohmann::json::sax_parse(json, &builder);
  return builder.result();
}

}  // namespace npuforge::llm::jinja
