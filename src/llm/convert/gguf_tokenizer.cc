#include "llm/convert/gguf_tokenizer.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <unordered_set>

#include "base/error.h"

namespace npuforge::llm {
namespace {

using Json = nlohmann::json;

/// Values of tokenizer.ggml.token_type.
constexpr double kNormalToken = 1;
constexpr double kUnknownToken = 2;
constexpr double kControlToken = 3;
constexpr double kUserToken = 4;

/// SentencePiece's spelling of a space.
constexpr std::string_view kSpaceMark = "▁";
/// SentencePiece's own limit, which bounds the ways to cut a token in two.
constexpr size_t kLongestPiece = 512;
/// Each cut spells its token again, so the merges can be hundreds of times as large as the tokens.
constexpr size_t kMaxMergeBytes = 64 << 20;

/// GGUF names one end token, and for Phi-4 and some Gemma 3 files it is not the one that ends a
/// turn.
constexpr std::string_view kTurnEnds[] = {"<|end|>", "<end_of_turn>", "<|im_end|>", "<|eot_id|>",
                                          "<|eom_id|>"};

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
    {.name = "dbrx", .words = kLlama3Words},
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

/// A file's tokens, by id.
struct Tokens {
  explicit Tokens(const gguf::Contents& contents)
      : spellings(contents.strings("tokenizer.ggml.tokens")),
        types(contents.numbers("tokenizer.ggml.token_type")) {
    types.resize(spellings.size(), kNormalToken);
  }

  bool is_special(size_t id) const {
    return types[id] == kControlToken || types[id] == kUnknownToken;
  }
  bool is_added(size_t id) const { return is_special(id) || types[id] == kUserToken; }

  std::vector<std::string_view> spellings;
  std::vector<double> types;
};

/// Phi's markers of turns swallow the white space after them, which GGUF does not record.
bool strips_right(const gguf::Contents& contents, std::string_view spelling) {
  return contents.string("general.architecture") == "phi3" &&
         (spelling == "</s>" || (spelling.starts_with("<|") && !spelling.starts_with("<|endof")));
}

/// What both kinds of tokenizer share: the tokens, and the one that opens a text.
Json vocabulary_of(const gguf::Contents& contents, const Tokens& tokens, bool usually_adds_first) {
  Json vocabulary = Json::object();
  Json added = Json::array();
  for (size_t id = 0; id < tokens.spellings.size(); ++id) {
    const std::string_view spelling = tokens.spellings[id];
    vocabulary.emplace(std::string(spelling), id);
    if (!tokens.is_added(id)) continue;
    added.push_back({{"id", id},
                     {"content", spelling},
                     {"special", tokens.is_special(id)},
                     {"single_word", false},
                     {"lstrip", false},
                     {"rstrip", strips_right(contents, spelling)},
                     {"normalized", false}});
  }
  const std::optional<size_t> first = token_id(contents, "bos", tokens.spellings.size());
  const bool adds_first =
      contents.number("tokenizer.ggml.add_bos_token").value_or(usually_adds_first) != 0;
  return {{"version", "1.0"},
          {"added_tokens", std::move(added)},
          {"post_processor", first && adds_first
                                 ? prefix_processor(std::string(tokens.spellings[*first]), *first)
                                 : Json()},
          {"model", {{"type", "BPE"}, {"vocab", std::move(vocabulary)}}}};
}

Json byte_level_tokenizer(const gguf::Contents& contents, const Tokens& tokens) {
  const auto* splitting = std::ranges::find(
      kSplittings, contents.string("tokenizer.ggml.pre").value_or(""), &Splitting::name);
  if (splitting == std::end(kSplittings)) return nullptr;
  Json tokenizer = vocabulary_of(contents, tokens, splitting->adds_first_token);
  tokenizer["normalizer"] = splitting->composes ? Json{{"type", "NFC"}} : Json();
  tokenizer["pre_tokenizer"] = pre_tokenizer_of(*splitting);
  tokenizer["decoder"] = byte_level(true);
  tokenizer["model"]["ignore_merges"] = splitting->prefers_words;
  tokenizer["model"]["merges"] = contents.strings("tokenizer.ggml.merges");
  return tokenizer;
}

/// SentencePiece keeps no merges: it joins the two neighbours that make the token of the highest
/// score. So each way to cut a token into two others is a merge, and they rank by its score.
std::vector<std::string> merges_by_score(const Tokens& tokens, const std::vector<double>& scores) {
  std::vector<size_t> ids;
  std::unordered_set<std::string_view> pieces;
  for (size_t id = 0; id < scores.size(); ++id) {
    const std::string_view piece = tokens.spellings[id];
    if (tokens.types[id] == kNormalToken && !std::isnan(scores[id]) &&
        piece.size() <= kLongestPiece && pieces.insert(piece).second)
      ids.push_back(id);
  }
  std::ranges::stable_sort(ids, std::greater(), [&](size_t id) { return scores[id]; });
  std::vector<std::string> merges;
  size_t bytes = 0;
  for (const size_t id : ids) {
    const std::string_view piece = tokens.spellings[id];
    for (size_t cut = 1; cut < piece.size(); ++cut) {
      if (!pieces.contains(piece.substr(0, cut)) || !pieces.contains(piece.substr(cut))) continue;
      bytes += piece.size();
      if (bytes > kMaxMergeBytes)
        base::reject("tokenizer.ggml.tokens: their merges take over {} MiB", kMaxMergeBytes >> 20);
      merges.push_back(fmt::format("{} {}", piece.substr(0, cut), piece.substr(cut)));
    }
  }
  return merges;
}

Json replacement(std::string_view from, std::string_view to) {
  return {{"type", "Replace"}, {"pattern", {{"String", from}}}, {"content", to}};
}

Json sentencepiece_tokenizer(const gguf::Contents& contents, const Tokens& tokens) {
  const std::vector<double> scores = contents.numbers("tokenizer.ggml.scores");
  if (scores.size() != tokens.spellings.size()) return nullptr;
  Json normalizers = Json::array({replacement(" ", kSpaceMark)});
  Json decoders =
      Json::array({replacement(kSpaceMark, " "), {{"type", "ByteFallback"}}, {{"type", "Fuse"}}});
  if (contents.number("tokenizer.ggml.add_space_prefix").value_or(1) != 0) {
    normalizers.push_back({{"type", "Prepend"}, {"prepend", kSpaceMark}});
    decoders.push_back({{"type", "Strip"}, {"content", " "}, {"start", 1}, {"stop", 0}});
  }
  Json tokenizer = vocabulary_of(contents, tokens, true);
  tokenizer["normalizer"] = {{"type", "Sequence"}, {"normalizers", normalizers}};
  tokenizer["decoder"] = {{"type", "Sequence"}, {"decoders", decoders}};
  Json& model = tokenizer["model"];
  model["merges"] = merges_by_score(tokens, scores);
  model["byte_fallback"] = model["fuse_unk"] = true;
  if (const auto id = token_id(contents, "unknown", scores.size()))
    model["unk_token"] = tokens.spellings[*id];
  return tokenizer;
}

std::vector<size_t> end_tokens_of(const gguf::Contents& contents, const Tokens& tokens) {
  std::vector<size_t> ids;
  for (const char* kind : {"eos", "eot", "eom"}) {
    if (const auto id = token_id(contents, kind, tokens.spellings.size())) ids.push_back(*id);
  }
  for (const std::string_view spelling : kTurnEnds) {
    const size_t id = std::ranges::find(tokens.spellings, spelling) - tokens.spellings.begin();
    if (id < tokens.spellings.size() && tokens.is_added(id) && std::ranges::count(ids, id) == 0)
      ids.push_back(id);
  }
  return ids;
}

}  // namespace

Json tokenizer_of(const gguf::Contents& contents) {
  const Tokens tokens(contents);
  if (tokens.spellings.empty()) return nullptr;
  const std::optional<std::string_view> kind = contents.string("tokenizer.ggml.model");
  if (kind == "gpt2") return byte_level_tokenizer(contents, tokens);
  if (kind == "llama") return sentencepiece_tokenizer(contents, tokens);
  return nullptr;
}

Json tokenizer_config_of(const gguf::Contents& contents) {
  const Tokens tokens(contents);
  const std::vector<std::string_view>& spellings = tokens.spellings;
  Json config;
  if (spellings.empty()) return config;
  if (const auto id = token_id(contents, "bos", spellings.size())) {
    config["bos_token"] = spellings[*id];
    config["bos_token_id"] = *id;
  }
  if (const auto id = token_id(contents, "eos", spellings.size()))
    config["eos_token"] = spellings[*id];
  config["eos_token_id"] = end_tokens_of(contents, tokens);
  if (const auto text = contents.string("tokenizer.chat_template")) config["chat_template"] = *text;
  return config;
}

}  // namespace npuforge::llm
