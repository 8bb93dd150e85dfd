#include "apps/tosa_reference_model/test_description.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/download.h"
#include "base/error.h"
#include "formats/json/json.h"

namespace npuforge::tosa_command {
namespace {

using Json = nlohmann::ordered_json;
using Path = std::filesystem::path;
using Strings = std::vector<std::string>;

Strings split_at_commas(std::string_view text) {
  Strings parts;
  while (!text.empty()) {
    parts.emplace_back(text.substr(0, text.find(',')));
    text.remove_prefix(std::min(text.size(), parts.back().size() + 1));
  }
  return parts;
}

class Keys {
 public:
  Keys(const Json& file, const Options& options) : file_(file), options_(options) {}

  std::string text(const std::string& key) const {
    return options_.given(key) ? options_.text(key) : file_.at(key).get<std::string>();
  }

  /// `kind` is how both keys start.
  std::vector<TensorFile> files(const std::string& kind, const Path& folder, bool required) const {
    const auto list = [&](const std::string& key) {
      if (options_.given(key)) return split_at_commas(options_.text(key));
      if (!required && file_.value(key, Json()).is_null()) return Strings();
      if (!file_.at(key).is_array()) base::reject("{} must be a list", key);
      return file_.at(key).get<Strings>();
    };
    const Strings names = list(kind + "_name");
    const Strings paths = list(kind + "_file");
    if (names.size() != paths.size())
      base::reject("{0}_name has {1} entries, but {0}_file has {2}", kind, names.size(),
                   paths.size());
    std::vector<TensorFile> files;
    for (size_t i = 0; i < names.size(); ++i)
      files.push_back({base::printable(names[i]), folder / paths[i]});
    return files;
  }

 private:
  const Json& file_;
  const Options& options_;
};

TestDescription describe(const Json& file, const Options& options) {
  const auto folder = [&](const std::string& option) {
    return options.given(option) ? Path(options.text(option))
                                 : Path(options.text("test_desc")).parent_path();
  };
  const Keys keys(file, options);
  const Path inputs = folder("flatbuffer_dir");
  return {.graph = inputs / keys.text("tosa_file"),
          .schema = options.text("operator_fbs"),
          .inputs = keys.files("ifm", inputs, true),
          .outputs = keys.files("ofm", folder("output_dir"), true),
          .variables = keys.files("variable", inputs, false),
          .terminate_early = file.value("terminate_early", options.is_on("terminate_early")),
          .needs_bounds =
              file.value(Json::json_pointer("/test_requirements/bounds_file_required"), false)};
}

}  // namespace

TestDescription read_description(const Options& options) {
  const std::string path = options.text("test_desc");
  const bool all_given =
      std::ranges::all_of(std::array{"tosa_file", "ifm_name", "ifm_file", "ofm_name", "ofm_file"},
                          [&](const char* key) { return options.given(key); });
  if (all_given && !std::filesystem::exists(path)) return describe(Json::object(), options);
  const base::SharedBytes file = base::map_text_download(path);
  return base::within(path, [&] {
    try {
      return describe(json::parse_object(base::text_of(file.view())), options);
    } catch (const Json::exception& error) {
      const std::string_view message = error.what();
      base::reject("{}", message.substr(message.find("] ") + 2));
    }
  });
}

}  // namespace npuforge::tosa_command
