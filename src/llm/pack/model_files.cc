#include "llm/pack/model_files.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/download.h"
#include "base/error.h"
#include "base/file_names.h"
#include "formats/safetensors/safetensors.h"
#include "llm/pack/gguf_config.h"

namespace npuforge::llm {
namespace {

namespace fs = std::filesystem;
using Names = std::vector<std::string>;

constexpr std::string_view kIndexSuffix = "index.json";

/// Sorted. Hidden files, such as the "._" twins that macOS leaves, are not listed.
Names files_ending_in(const std::string& folder, std::string_view suffix) {
  Names names;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (base::has_ending(name, suffix) && !name.starts_with('.')) names.push_back(name);
  }
  if (error) base::reject("{}: cannot list this folder: {}", folder, error.message());
  std::ranges::sort(names);
  return names;
}

/// For "m-00002-of-00003.gguf" the names of all three; for any other name, itself.
Names shards_of(const std::string& name) {
  constexpr size_t kDigits = 5;
  constexpr std::string_view kOf = "-of-";
  const size_t of = name.rfind(kOf);
  if (of == std::string::npos || of < kDigits) return {name};
  const std::string digits =
      name.substr(of - kDigits, kDigits) + name.substr(of + kOf.size(), kDigits + 1);
  if (digits.find_first_not_of("0123456789") != 2 * kDigits) return {name};
  Names names;
  for (int shard = 1, count = std::stoi(digits.substr(kDigits)); shard <= count; ++shard) {
    names.push_back(fmt::format("{}{:05}{}", name.substr(0, of - kDigits), shard, name.substr(of)));
  }
  return std::ranges::find(names, name) == names.end() ? Names{name} : names;
}

Tower tower_of_file(std::string_view name) {
  if (name.starts_with("vision_") || name.starts_with("image_")) return Tower::kVision;
  if (name.starts_with("audio_")) return Tower::kAudio;
  return base::has_ending(name, ".mtp.q4nx") ? Tower::kDraft : Tower::kText;
}

/// The file that leads to the rest of the folder's model.
std::string leading_file(const std::string& folder) {
  for (const std::string_view name : {kPackFile, std::string_view("model.safetensors.index.json"),
                                      std::string_view("model.safetensors")}) {
    std::error_code ignored;
    if (fs::exists(fs::symlink_status(fs::path(folder) / name, ignored))) return std::string(name);
  }
  for (const std::string_view suffix :
       {".q4nx", ".safetensors.index.json", ".safetensors", ".gguf"}) {
    const Names all = files_ending_in(folder, suffix);
    if (all.empty()) continue;
    Names models = all;
    std::erase_if(models, [](const std::string& name) {
      return tower_of_file(name) != Tower::kText || name.starts_with("mmproj");
    });
    if (models.empty()) return all[0];
    const Names shards = shards_of(models[0]);
    for (const std::string& name : models) {
      if (std::ranges::find(shards, name) != shards.end()) continue;
      base::reject("{}: it holds more than one model ({} and {}); name the file", folder,
                   base::printable(models[0]), base::printable(name));
    }
    return models[0];
  }
  for (const std::string& name : files_ending_in(folder, ".bin")) {
    if (name.starts_with("pytorch_model"))
      base::reject(
          "{}: {} is a pickle, which is not read; transformers' save_pretrained writes the model "
          "as safetensors",
          folder, base::printable(name));
  }
  base::reject("{}: there is no model here: no {}, .safetensors or .gguf file", folder, kPackFile);
}

void add_safetensors(ModelFiles& model, base::ByteView bytes) {
  const safetensors::Contents contents = safetensors::read(bytes);
  for (const safetensors::Entry& entry : contents.entries) {
    model.tensors.push_back(
        {entry.name, model.files.size(), entry.dtype, entry.shape, contents.bytes_of(entry)});
  }
  if (!model.files.empty()) return;
  for (const auto& [key, value] : contents.dimensions)
    model.config.set(key, value, "the file's metadata");
}

void add_gguf(ModelFiles& model, base::ByteView bytes) {
  gguf::Contents contents = gguf::read(bytes);
  for (const gguf::Tensor& tensor : contents.tensors) {
    model.tensors.push_back({std::string(tensor.name), model.files.size(),
                             std::string(tensor.type->name), tensor.shape, tensor.bytes});
  }
  if (!model.files.empty()) return;
  model.config = config_of(contents);
  model.gguf = std::move(contents);
}

void add_file(ModelFiles& model, const std::string& name) {
  const std::string path = model.path_of(name);
  base::SharedBytes bytes = base::map_download(path);
  if (model.files.empty() && gguf::has_magic(bytes.view())) model.container = Container::kGguf;
  base::within(path, [&] {
    (model.container == Container::kGguf ? add_gguf : add_safetensors)(model, bytes.view());
  });
  model.files.push_back({name, std::move(bytes),
                         model.container == Container::kQ4nx ? tower_of_file(name) : Tower::kText});
}

/// The tensors of a shard that is absent are still listed, by name alone.
void add_indexed_files(ModelFiles& model, const std::string& index_name) {
  constexpr std::string_view kMap = "weight_map.";
  const std::string path = model.path_of(index_name);
  const Config index = Config::read(path);
  std::map<std::string, Names> shards;
  for (const auto& [key, setting] : index.settings()) {
    if (key.starts_with(kMap)) shards[index.text(key)].push_back(key.substr(kMap.size()));
  }
  if (shards.empty()) base::reject("{}: it has no weight_map", path);
  for (const auto& [shard, names] : shards) {
    if (shard.empty() || shard.find('/') != std::string::npos) {
      base::reject("{}: the shard '{}' is not a file of this folder", path, base::printable(shard));
    }
    if (!model.has_file(shard)) {
      for (const std::string& name : names) model.tensors.push_back({name, model.files.size()});
      model.files.push_back({shard});
      continue;
    }
    const size_t first = model.tensors.size();
    add_file(model, shard);
    std::set<std::string_view> found;
    for (size_t i = first; i < model.tensors.size(); ++i) found.insert(model.tensors[i].name);
    for (const std::string& name : names) {
      if (found.contains(name)) continue;
      base::reject("{}: it places {} in {}, which lacks it; download both again", path,
                   base::printable(name), base::printable(shard));
    }
  }
}

void add_config_file(ModelFiles& model) {
  if (!model.has_file("config.json")) return;
  Config file = Config::read(model.path_of("config.json"));
  if (model.container != Container::kGguf) {
    model.config.complete_from(file);
  } else {
    // GGUF files gather in folders, beside whatever else was downloaded.
    for (const std::string_view key :
         {"model_type", "hidden_size", "num_hidden_layers", "num_attention_heads"}) {
      const Config::Setting* own = model.config.find(key);
      const Config::Setting* stated = file.find(key);
      if (own != nullptr && (stated == nullptr || stated->value != own->value)) return;
    }
    file.complete_from(model.config);
    model.config = std::move(file);
  }
  model.has_config_file = true;
}

void add_companions(ModelFiles& model) {
  const std::string leader = model.files[0].name;
  const Names named = {model.config.text("vision_model_weight"),
                       model.config.text("audio_model_weight")};
  for (const std::string& name : files_ending_in(model.folder, ".q4nx")) {
    const bool belongs =
        tower_of_file(name) != Tower::kText || std::ranges::find(named, name) != named.end();
    if (belongs && name != leader) add_file(model, name);
  }
}

}  // namespace

std::string_view name_of(Container container) {
  static constexpr std::string_view kNames[] = {"q4nx", "safetensors", "gguf"};
  return kNames[static_cast<size_t>(container)];
}

std::string ModelFiles::path_of(std::string_view name) const { return fs::path(folder) / name; }

bool ModelFiles::has_file(std::string_view name) const {
  std::error_code ignored;
  return fs::exists(path_of(name), ignored);
}

ModelFiles read_model_files(const std::string& path, Companions companions) {
  std::error_code error;
  const bool is_folder = fs::is_directory(path, error);
  if (error) base::reject("{}: cannot open: {}", path, error.message());
  ModelFiles model;
  model.folder = is_folder ? path : fs::path(path).parent_path().string();
  if (model.folder.empty()) model.folder = ".";
  const std::string leader = is_folder ? leading_file(path) : fs::path(path).filename().string();
  model.container = base::has_ending(leader, ".q4nx")   ? Container::kQ4nx
                    : base::has_ending(leader, ".gguf") ? Container::kGguf
                                                        : Container::kSafetensors;
  if (base::has_ending(leader, kIndexSuffix)) {
    add_indexed_files(model, leader);
  } else {
    for (const std::string& name : shards_of(leader)) add_file(model, name);
  }
  add_config_file(model);
  if (is_folder && model.container == Container::kQ4nx && companions == Companions::kRead)
    add_companions(model);
  return model;
}

}  // namespace npuforge::llm
