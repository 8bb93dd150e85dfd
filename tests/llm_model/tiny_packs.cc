#include "tiny_packs.h"

#include <sstream>

#include "base/file.h"

namespace npuforge::test {
namespace {

std::string read_text(const std::string& path) {
  return std::string(base::text_of(base::map_file(path).view()));
}

}  // namespace

std::string tiny_pack(const std::string& name) { return shared_path("packs/tiny/" + name); }

std::vector<int32_t> expected_tokens(const std::string& name, const std::string& key) {
  const std::string text = read_text(tiny_pack(name) + "/expected.json");
  std::istringstream list(text.substr(text.find('[', text.find(key))));
  std::vector<int32_t> tokens;
  for (char separator = 0; list >> separator && separator != ']';) list >> tokens.emplace_back();
  return tokens;
}

std::vector<float> random_floats(Random& random, size_t count) {
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(random.between(-1000, 1000)) / 1000;
  return values;
}

PackCopy::PackCopy(const std::string& name)
    : original_(tiny_pack(name)),
      config_(read_text(tiny_pack(name) + "/config.json")),
      model_(base::values_of<uint8_t>(original_.file().view())) {}

void PackCopy::replace_in_config(const std::string& old_text, const std::string& new_text) {
  config_.replace(config_.find(old_text), old_text.size(), new_text);
}

base::ByteSpan PackCopy::bytes(const llm::Slot& slot) {
  const base::ByteView stored = original_.matrix(slot).bytes;
  return std::span(model_).subspan(stored.data() - original_.file().data(), stored.size());
}

llm::Pack PackCopy::open() const {
  base::write_file_without_waiting(folder_.path("config.json"), {base::bytes_of(config_)});
  base::write_file_without_waiting(folder_.path("model.q4nx"), {model_});
  return llm::Pack(folder_.path("model.q4nx"));
}

}  // namespace npuforge::test
