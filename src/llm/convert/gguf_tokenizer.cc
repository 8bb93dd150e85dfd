#include "llm/convert/gguf_tokenizer.h"

#include <nlohmann/json.hpp>

#include "base/error.h"

namespace npuforge::llm {
namespace {

using Json = nlohmann::json;

constexpr double kControlToken = 3;
constexpr double kUserToken = 4;

constexpr const char* kLlama3Words =
    R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*)"
    R"(|\s*[\r\n]+|\s+(?!\S)|\s+)";
constexpr const char* kQwen2Words =
    R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*)"
    R"(|\s*[\r\n]+|\s+(?!\S)|\s+)";
constexpr const char* kO200kWords =
    R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+)"
    R"((?i:'s|'t|'re|'ve|'m|'ll|'d)?)"
    R"(|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*)"
    R"((?i:'s|'t|'re|'ve|'m|'ll|'d)?)"
    R"(|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+)";

struct Splitting {
  std::string_view name;        ///< tokenizer.ggml.pre
  const char* words = nullptr;  ///< null: GPT-2's pattern
  bool parts_digits = false;
  bool composes = false;          ///< to Unicode's NFC, first
  bool prefers_words = false;     ///< a word that is a token is not merged from its bytes
  bool adds_first_token = false;  ///< unless the file says otherwise
};

constexpr Splitting kSplittings[] = {
    {.name = "gpt-2"},
    {.name = "smollm", .parts_digits = true},
    {.name = "llama-bpe", .words = kLlama3Words, .prefers_words = true, .adds_first_token = true},
    {.name = "lfm2", .words = kLlama3Words, .adds_first_token = true},
    {.name = "qwen2", .words = kQwen2Words, .composes = true},
    {.name = "deepseek-r1-qwen", .words = kQwen2Words, .composes = true},
    {.name = "gpt-4o", .words = kO200kWords},
};

Json byte_level(bool splits) {
  return {{"type", "ByteLevel"},
          {"add_prefix_space", false},
          {"trim_offsets", true},
          {"use_regex", splits}};
}

Json pre_tokenizer_of(const Splitting& splitting) {
  Json steps = Json::array();
  if (splitting.parts_digits) steps.push_back({{"type", "Digits"}, {"individual_digits", true}});
  if (splitting.words != nullptr) {
    steps.push_back({{"type", "Split"},
                     {"pattern", {{"Regex", splitting.words}}},
                     {"behavior", "Isolated"},
                     {"invert", false}});
  }
  steps.push_back(byte_level(splitting.words == nullptr));
  return {{"type", "Sequence"}, {"pretokenizers", steps}};
}

/// The id of the token that `kind`, such as "bos", names.
std::optional<size_t> token_id(const gguf::Contents& contents, std::string_view kind,
                               size_t tokens) {
  const std::string key = fmt::format("tokenizer.ggml.{}_token_id", kind);
  const std::optional<double> id = contents.number(key);
  if (!id) return std::nullopt;
  if (!(*id >= 0 && *id < static_cast<double>(tokens)))
    base::reject("{} is {}, and there are {} tokens", key, *id, tokens);
  return static_cast<size_t>(*id);
}

Json prefix_processor(const std::string& token, size_t id) {
  const Json first = {{"SpecialToken", {{"id", token}, {"type_id", 0}}}};
  const auto sequence = [](const char* name) {
    return Json{{"Sequence", {{"id", name}, {"type_id", 0}}}};
  };
  return {
      {"type", "TemplateProcessing"},
      {"single", Json::array({first, sequence("A")})},
      {"pair", Json::array({first, sequence("A"), first, sequence("B")})},
      {"special_tokens",
       {{token, {{"id", token}, {"ids", Json::array({id})}, {"tokens", Json::array({token})}}}}}};
}

}  // namespace

Json tokenizer_of(const gguf::Contents& contents) {
  const auto* splitting = std::ranges::find(
      kSplittings, contents.string("tokenizer.ggml.pre").value_or(""), &Splitting::name);
  const std::vector<std::string_view> tokens = contents.strings("tokenizer.ggml.tokens");
  if (contents.string("tokenizer.ggml.model") != "gpt2" || splitting == std::end(kSplittings) ||
      tokens.empty())
    return nullptr;

  const std::vector<double> types = contents.numbers("tokenizer.ggml.token_type");
  Json vocabulary = Json::object();
  Json added = Json::array();
  for (size_t id = 0; id < tokens.size(); ++id) {
    vocabulary.emplace(std::string(tokens[id]), id);
    if (id >= types.size() || (types[id] != kControlToken && types[id] != kUserToken)) continue;
    added.push_back({{"id", id},
                     {"content", tokens[id]},
                     {"special", types[id] == kControlToken},
                     {"single_word", false},
                     {"lstrip", false},
                     {"rstrip", false},
                     {"normalized", false}});
  }
  const std::optional<size_t> first = token_id(contents, "bos", tokens.size());
  const bool adds_first =
      contents.number("tokenizer.ggml.add_bos_token").value_or(splitting->adds_first_token) != 0;
  return {{"version", "1.0"},
          {"added_tokens", std::move(added)},
          {"normalizer", splitting->composes ? Json{{"type", "NFC"}} : Json()},
          {"pre_tokenizer", pre_tokenizer_of(*splitting)},
          {"post_processor",
           first && adds_first ? prefix_processor(std::string(tokens[*first]), *first) : Json()},
          {"decoder", byte_level(true)},
          {"model",
           {{"type", "BPE"},
            {"ignore_merges", splitting->prefers_words},
            {"vocab", std::move(vocabulary)},
            {"merges", contents.strings("tokenizer.ggml.merges")}}}};
}

Json tokenizer_config_of(const gguf::Contents& contents) {
  const std::vector<std::string_view> tokens = contents.strings("tokenizer.ggml.tokens");
  Json config;
  if (tokens.empty()) return config;
  if (const auto id = token_id(contents, "bos", tokens.size())) {
    config["bos_token"] = tokens[*id];
    config["bos_token_id"] = *id;
  }
  if (const auto id = token_id(contents, "eos", tokens.size())) config["eos_token"] = tokens[*id];
  for (const char* kind : {"eos", "eot", "eom"}) {
    if (const auto id = token_id(contents, kind, tokens.size()))
      config["eos_token_id"].push_back(*id);
  }
  if (const auto text = contents.string("tokenizer.chat_template")) config["chat_template"] = *text;
  return config;
}

}  // namespace npuforge::llm
