#include "llm/tokenizer/tokenizer_file.h"

#include <algorithm>
#include <functional>
#include <nlohmann/json.hpp>

#include "base/download.h"
#include "base/error.h"
#include "formats/json/json.h"
#include "llm/tokenizer/text_file.h"

namespace npuforge::llm {
namespace {

using Json = nlohmann::json;

constexpr size_t kMaxSteps = 16;
/// Of those that one post-processor puts before a text, and of all that follow it.
constexpr size_t kMaxFrameTokens = 256;
/// What ByteLevel's `use_regex` stands for: the words of GPT-2.
constexpr std::string_view kByteLevelPattern =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

/// A JSON file as a tree, but for `model.vocab` and `model.merges`. Those are nearly all of a
/// tokenizer.json, and as a tree would take ten times its size, so they go into flat arrays.
class Document {
 public:
  explicit Document(std::string_view text) {
    Json::sax_parse(text, this);
    if (!root.is_object()) base::reject("this is not a JSON object");
  }

  Json root;
  Vocabulary vocabulary;
  /// The left and the right side of each merge in turn, and where each side ends.
  std::string merge_sides;
  std::vector<size_t> merge_side_ends;

  // The parser's events.
  bool null() { return add(nullptr); }
  bool boolean(bool value) { return add(value); }
  bool number_integer(int64_t value) { return add(value); }
  bool number_float(double value, const std::string&) { return add(value); }
  bool binary(Json::binary_t&) { return false; }
  bool number_unsigned(uint64_t value) {
    if (table_ != Table::kVocabulary) return add(value);
    vocabulary.add(key_, checked_token_id(static_cast<int64_t>(value)));
    return true;
  }
  bool string(std::string& value) {
    if (table_ == Table::kMergePair) {
      add_merge_side(value);
    } else if (table_ != Table::kMerges) {
      add(value);
    } else if (!value.starts_with("#version")) {
      const size_t space = value.find(' ');
      if (space == std::string::npos) reject_table();
      add_merge_side(std::string_view(value).substr(0, space));
      add_merge_side(std::string_view(value).substr(space + 1));
    }
    return true;
  }
  bool key(std::string& name) {
    key_ = name;
    if (open_.size() == 1) in_model_ = name == "model";
    return true;
  }
  bool start_object(size_t) { return open(Json::object(), "vocab", Table::kVocabulary); }
  bool start_array(size_t) {
    if (table_ != Table::kMerges) return open(Json::array(), "merges", Table::kMerges);
    table_ = Table::kMergePair;
    pair_start_ = merge_side_ends.size();
    return true;
  }
  bool end_object() { return close(); }
  bool end_array() {
    if (table_ != Table::kMergePair) return close();
    if (merge_side_ends.size() != pair_start_ + 2) reject_table();
    table_ = Table::kMerges;
    return true;
  }
  bool parse_error(size_t, const std::string&, const std::exception& error) {
    json::reject_malformed(error);
  }

 private:
  enum class Table { kNone, kVocabulary, kMerges, kMergePair };

  [[noreturn]] void reject_table() const {
    if (table_ == Table::kVocabulary) {
      base::reject("model: the id of \"{}\" is not a whole number from 0", base::printable(key_));
    }
    base::reject("model: a merge is not a pair of tokens");
  }
  void add_merge_side(std::string_view side) {
    merge_side_ends.push_back(merge_sides.append(side).size());
  }
  Json& next_place() {
    if (table_ != Table::kNone) reject_table();
    json::check_count(++values_);
    if (open_.empty()) return root;
    return open_.back()->is_array() ? open_.back()->emplace_back() : (*open_.back())[key_];
  }
  bool add(Json value) {
    next_place() = std::move(value);
    return true;
  }
  bool open(Json container, std::string_view table_key, Table table) {
    open_.push_back(&(next_place() = std::move(container)));
    json::check_depth(open_.size());
    if (in_model_ && open_.size() == 3 && key_ == table_key) table_ = table;
    return true;
  }
  bool close() {
    table_ = Table::kNone;
    open_.pop_back();
    return true;
  }

  std::vector<Json*> open_;
  size_t values_ = 0;
  std::string key_;
  bool in_model_ = false;
  Table table_ = Table::kNone;
  size_t pair_start_ = 0;
};

/// Null if `object` has no such member.
const Json& member(const Json& object, const char* key) {
  static const Json null;
  const auto found = object.find(key);
  return found == object.end() ? null : *found;
}

const std::string& text_in(const Json& object, const char* key) {
  const Json& value = member(object, key);
  if (!value.is_string()) base::reject("`{}` is missing or not a string", key);
  return value.get_ref<const std::string&>();
}

const Json& list_in(const Json& object, const char* key) {
  const Json& value = member(object, key);
  if (!value.is_array()) base::reject("`{}` is missing or not a list", key);
  return value;
}

bool flag_in(const Json& object, const char* key, bool otherwise = false) {
  const Json& value = member(object, key);
  if (value.is_null()) return otherwise;
  if (!value.is_boolean()) base::reject("`{}` is neither true nor false", key);
  return value.get<bool>();
}

int32_t token_id(const Json& value) {
  if (!value.is_number_integer()) base::reject("a token id is missing or not a whole number");
  return checked_token_id(value.get<int64_t>());
}

[[noreturn]] void unsupported(std::string_view what) {
  base::reject("{} is not supported", base::printable(what));
}

void flatten(const Json& step, const char* list_key, std::vector<const Json*>& steps) {
  if (step.is_null()) return;
  if (text_in(step, "type") != "Sequence") return steps.push_back(&step);
  for (const Json& inner : list_in(step, list_key)) flatten(inner, list_key, steps);
}

/// Reads the stage `key`, which is null, one step, or a Sequence with its steps in `list_key`.
void read_stage(const Json& root, const char* key, const char* list_key,
                const std::function<void(const std::string& type, const Json& step)>& read_step) {
  base::within(key, [&] {
    std::vector<const Json*> steps;
    flatten(member(root, key), list_key, steps);
    if (steps.size() > kMaxSteps) unsupported(fmt::format("a Sequence of over {}", kMaxSteps));
    for (const Json* step : steps) read_step(text_in(*step, "type"), *step);
  });
}

Normalizer read_replacement(const Json& step) {
  const Json& pattern = member(step, "pattern");
  if (pattern.contains("Regex")) unsupported("Replace with a Regex");
  if (text_in(pattern, "String").empty()) unsupported("Replace of an empty String");
  return {Normalizer::Kind::kReplace, text_in(pattern, "String"), text_in(step, "content")};
}

void read_normalizers(const Json& root, TokenizerStages& stages) {
  read_stage(root, "normalizer", "normalizers", [&](const std::string& type, const Json& step) {
    if (type == "NFC") {
      stages.normalizers.push_back({Normalizer::Kind::kNfc});
    } else if (type == "Prepend") {
      stages.normalizers.push_back({Normalizer::Kind::kPrepend, "", text_in(step, "prepend")});
    } else if (type == "Replace") {
      stages.normalizers.push_back(read_replacement(step));
    } else {
      unsupported(type);
    }
  });
}

Splitter read_split(const Json& step) {
  const std::string& name = text_in(step, "behavior");
  auto behavior = Splitter::Behavior::kIsolated;
  if (name == "Removed") {
    behavior = Splitter::Behavior::kRemoved;
  } else if (name == "MergedWithPrevious") {
    behavior = Splitter::Behavior::kMergedWithPrevious;
  } else if (name != "Isolated") {
    unsupported("Split with the behavior " + name);
  }
  const Json& pattern = member(step, "pattern");
  const bool literal = pattern.contains("String");
  return {text_in(pattern, literal ? "String" : "Regex"), literal, behavior,
          flag_in(step, "invert")};
}

/// Returns whether the model is byte-level.
bool read_pre_tokenizers(const Json& root, TokenizerStages& stages) {
  bool byte_level = false;
  const auto isolate = [&](std::string_view pattern) {
    stages.splitters.emplace_back(pattern, false, Splitter::Behavior::kIsolated, false);
  };
  read_stage(root, "pre_tokenizer", "pretokenizers",
             [&](const std::string& type, const Json& step) {
               if (byte_level) unsupported(type + " after ByteLevel");
               if (type == "Split") {
                 stages.splitters.push_back(read_split(step));
               } else if (type == "Digits") {
                 isolate(flag_in(step, "individual_digits") ? R"(\p{N})" : R"(\p{N}+)");
               } else if (type == "ByteLevel") {
                 byte_level = true;
                 if (flag_in(step, "add_prefix_space"))
                   stages.prefix_space_stage = stages.splitters.size();
                 if (flag_in(step, "use_regex", true)) isolate(kByteLevelPattern);
               } else {
                 unsupported(type);
               }
             });
  return byte_level;
}

void read_post_processors(const Json& root, TokenizerStages& stages) {
  read_stage(root, "post_processor", "processors", [&](const std::string& type, const Json& step) {
    if (type == "ByteLevel") return;  // It adjusts offsets alone.
    if (type != "TemplateProcessing") unsupported(type);
    std::vector<int32_t> first;
    int texts = 0;
    for (const Json& item : list_in(step, "single")) {
      if (item.contains("Sequence")) {
        ++texts;
        continue;
      }
      const std::string& name = text_in(member(item, "SpecialToken"), "id");
      for (const Json& id : list_in(member(member(step, "special_tokens"), name.c_str()), "ids")) {
        std::vector<int32_t>& side = texts == 0 ? first : stages.last_tokens;
        if (side.size() == kMaxFrameTokens)
          unsupported(fmt::format("adding over {} tokens to one end of a text", kMaxFrameTokens));
        side.push_back(token_id(id));
      }
    }
    if (texts != 1) unsupported("TemplateProcessing that does not hold the text once");
    stages.first_tokens.insert(stages.first_tokens.begin(), first.begin(), first.end());
  });
}

void read_decoders(const Json& root, Decoding& decoding) {
  bool fused = false;
  read_stage(root, "decoder", "decoders", [&](const std::string& type, const Json& step) {
    const bool on_spellings = !fused && !decoding.byte_fallback;
    if (type == "ByteLevel" && on_spellings) {
      decoding.byte_level = fused = true;
    } else if (type == "Replace" && on_spellings) {
      decoding.replacements.push_back(read_replacement(step));
    } else if (type == "ByteFallback" && on_spellings) {
      decoding.byte_fallback = true;
    } else if (type == "Fuse") {
      fused = true;
    } else if (type == "Strip" && fused && member(step, "start") == 1 &&
               member(step, "stop") == 0) {
      decoding.stripped_prefix = text_in(step, "content");
    } else {
      unsupported(type + " in this place or form");
    }
  });
  if (member(root, "decoder").is_null()) unsupported("a tokenizer without a decoder");
}

void sort_without_repeats(std::vector<int32_t>& tokens) {
  std::sort(tokens.begin(), tokens.end());
  tokens.erase(std::unique(tokens.begin(), tokens.end()), tokens.end());
}

void read_added_tokens(const Json& root, TokenizerStages& stages) {
  if (member(root, "added_tokens").is_null()) return;
  for (const Json& entry : list_in(root, "added_tokens")) {
    AddedToken token{text_in(entry, "content"), token_id(member(entry, "id")),
                     flag_in(entry, "special"), flag_in(entry, "single_word"),
                     flag_in(entry, "lstrip"),  flag_in(entry, "rstrip")};
    const bool normalized = flag_in(entry, "normalized", !token.special);
    // Normalising moves offsets, and with them the knowledge of which text is a user's.
    if (normalized && token.special && !stages.normalizers.empty()) {
      unsupported("the special token " + token.content + " with `normalized` and a normalizer");
    }
    if (normalized) token.content = normalize(stages.normalizers, token.content);
    stages.added.add(token.content, token.id);
    if (token.special) stages.special_tokens.push_back(token.id);
    (normalized ? stages.normalized_tokens : stages.raw_tokens).add(std::move(token));
  }
  stages.added.index();
  sort_without_repeats(stages.special_tokens);
}

void require_plain_bpe(const Json& model) {
  // The oldest files have no type.
  if (model.contains("type") && text_in(model, "type") != "BPE") {
    unsupported(text_in(model, "type"));
  }
  if (!member(model, "vocab").is_object() || !member(model, "merges").is_array()) {
    unsupported("a model without `vocab` and `merges`");
  }
  for (const char* key : {"dropout", "continuing_subword_prefix", "end_of_word_suffix"}) {
    const Json& value = member(model, key);
    if (!value.is_null() && value != 0 && value != "") unsupported(key);
  }
}

Bpe read_model(Document& document, bool byte_level, const std::vector<int32_t>& special_tokens) {
  const Json& model = member(document.root, "model");
  document.vocabulary.index();
  const auto id_of = [&](std::string_view spelling) {
    const int32_t id = document.vocabulary.find(spelling);
    if (id == kNoToken) base::reject("`vocab` lacks \"{}\"", base::printable(spelling));
    return id;
  };

  const std::string_view sides = document.merge_sides;
  const std::vector<size_t>& ends = document.merge_side_ends;
  std::vector<Merge> merges;
  merges.reserve(ends.size() / 2);
  for (size_t side = 0, begin = 0; side < ends.size(); begin = ends[side + 1], side += 2) {
    const std::string_view both = sides.substr(begin, ends[side + 1] - begin);
    const size_t middle = ends[side] - begin;
    merges.push_back({id_of(both.substr(0, middle)), id_of(both.substr(middle)), id_of(both)});
  }

  BpeOptions options{.byte_level = byte_level,
                     .byte_fallback = flag_in(model, "byte_fallback"),
                     .ignore_merges = flag_in(model, "ignore_merges"),
                     .fuse_unknown = flag_in(model, "fuse_unk")};
  if (!member(model, "unk_token").is_null()) {
    options.unknown = document.vocabulary.find(text_in(model, "unk_token"));
  }
  return {std::move(document.vocabulary), std::move(merges), special_tokens, options};
}

void read_tokenizer(Document& document, TokenizerStages& stages) {
  const Json& root = document.root;
  base::within("model", [&] { require_plain_bpe(member(root, "model")); });
  read_normalizers(root, stages);
  const bool byte_level = read_pre_tokenizers(root, stages);
  read_post_processors(root, stages);
  read_decoders(root, stages.decoding);
  base::within("added_tokens", [&] { read_added_tokens(root, stages); });
  stages.model = base::within(
      "model", [&] { return read_model(document, byte_level, stages.special_tokens); });
}

void read_end_tokens(const Document& document, TokenizerStages& stages) {
  const Json& ids = member(document.root, "eos_token_id");
  // Iterating gives a number once, and null never.
  base::within("eos_token_id", [&] {
    for (const Json& id : ids) {
      if (id != -1) stages.end_tokens.push_back(token_id(id));
    }
  });
  const Json& entry = member(document.root, "eos_token");
  const Json& name = entry.is_object() ? member(entry, "content") : entry;
  if (!name.is_string()) return;
  const int32_t token = stages.find(name.get_ref<const std::string&>());
  if (token != kNoToken) stages.end_tokens.push_back(token);
}

}  // namespace

TokenizerStages read_tokenizer_files(const std::string& folder) {
  TokenizerStages stages;
  std::string path = folder + "/tokenizer.json";
  base::SharedBytes file = base::map_text_download(path);
  base::within(path, [&] {
    Document document(base::text_of(file.view()));
    file = {};
    read_tokenizer(document, stages);
  });
  for (const char* name : {"/tokenizer_config.json", "/generation_config.json", "/config.json"}) {
    path = folder + name;
    if (!file_exists(path)) continue;
    file = base::map_text_download(path);
    base::within(path, [&] {
      read_end_tokens(Document(base::without_python_numbers(base::text_of(file.view()))), stages);
    });
  }
  sort_without_repeats(stages.end_tokens);
  return stages;
}

}  // namespace npuforge::llm
