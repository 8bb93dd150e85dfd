#include <algorithm>
#include <array>
#include <filesystem>
#include <functional>
#include <map>
#include <set>

#include "base/error.h"
#include "base/file.h"
#include "base/file_names.h"
#include "formats/image/image.h"
#include "formats/npy/npy.h"
#include "npuforge/io.h"

namespace npuforge {
namespace {

namespace fs = std::filesystem;

using base::is_folder;

bool is_named_as_sample(const fs::path& file) {
  constexpr std::array kExtensions{".npy", ".bin", ".png", ".jpg", ".jpeg", ".bmp"};
  return std::ranges::any_of(kExtensions, [&](const char* extension) {
    return base::has_ending(file.native(), extension);
  });
}

/// In the order of their names. `seen` has the real paths of the folders that were entered.
void add_files(const fs::path& folder, std::set<fs::path>& seen, std::vector<fs::path>& files) {
  const fs::path real = fs::canonical(folder);
  if (!seen.insert(real).second) return;
  for (const fs::path& entry : std::set<fs::path>(fs::directory_iterator(folder), {})) {
    if (entry.filename().native().starts_with('.')) continue;
    if (!is_folder(entry)) {
      files.push_back(entry);
    } else if (const fs::path inner = fs::canonical(entry);
               std::ranges::mismatch(inner, real).in1 != inner.end()) {  // it does not lead upwards
      add_files(entry, seen, files);
    }
  }
}

/// Sorted. Without `strays`, none is one.
std::vector<fs::path> files_under(const std::string& folder, std::vector<std::string>* strays) {
  std::vector<fs::path> files;
  try {
    std::set<fs::path> seen;
    add_files(folder, seen, files);
  } catch (const fs::filesystem_error& error) {
    base::reject("{}: cannot list all of this folder: {}", folder, error.code().message());
  }
  if (files.empty()) base::reject("{}: this folder holds no files", folder);
  if (!strays) return files;
  std::ranges::remove_copy_if(files, std::back_inserter(*strays), is_named_as_sample);
  std::erase_if(files, std::not_fn(is_named_as_sample));
  if (files.empty())
    base::reject("{}: this folder holds no .npy, .bin, PNG, JPEG or BMP file", folder);
  return files;
}

std::vector<SampleFiles> pair_by_name(std::span<const std::string> folders,
                                      std::vector<std::string>* strays) {
  std::map<fs::path, SampleFiles> by_name;
  for (size_t input = 0; input < folders.size(); ++input) {
    for (const fs::path& file : files_under(folders[input], strays)) {
      std::vector<std::string>& paths =
          by_name[file.lexically_relative(folders[input]).replace_extension()].paths;
      paths.resize(folders.size());
      if (!paths[input].empty())
        base::reject("{}: {} has the same name; keep one of them", file.native(), paths[input]);
      paths[input] = file;
    }
  }
  std::vector<SampleFiles> samples;
  for (auto& [name, sample] : by_name) {
    if (const auto gap = std::ranges::find(sample.paths, ""); gap != sample.paths.end()) {
      base::reject("{}: this folder has no file named '{}', as the folder of another input has",
                   folders[gap - sample.paths.begin()], name.native());
    }
    samples.push_back({std::move(sample.paths), true});
  }
  return samples;
}

/// Of a file, or of the first array or image in a folder.
std::vector<int32_t> sample_shape(const std::string& path) {
  try {
    for (const fs::path& name :
         is_folder(path) ? files_under(path, nullptr) : std::vector<fs::path>{path}) {
      // Opening a pipe would end its writer's wait.
      if (std::error_code unreadable; !fs::is_regular_file(name, unreadable)) continue;
      const base::SharedBytes file = base::map_file(name);
      if (npy::is_npy(file.view())) return npy::read(file).shape;
      if (image::is_image(file.view())) return {1, 0, 0, 0};
    }
  } catch (const Error&) {
    return {};  // reading it as an input says what is wrong
  }
  return {};
}

std::vector<SampleFiles> samples_in(std::span<const std::string> paths,
                                    std::span<const TensorInfo> inputs,
                                    std::vector<std::string>* strays) {
  if (inputs.size() == 1 && !paths.empty()) {
    std::vector<SampleFiles> samples;
    for (const std::string& path : paths) {
      if (is_folder(path)) {
        for (const fs::path& file : files_under(path, strays)) samples.push_back({{file}, true});
      } else {
        samples.push_back({{path}});
      }
    }
    return samples;
  }
  const size_t folders = std::ranges::count_if(paths, is_folder);
  if (paths.size() != inputs.size() || (folders != 0 && folders != paths.size())) {
    std::string wanted;
    for (const TensorInfo& input : inputs)
      wanted += fmt::format(" '{}' {};", input.name, input.type_and_shape());
    base::reject("give one file, or else one folder, for each input:{} you gave {}", wanted,
                 paths.size() == inputs.size() ? "both kinds" : std::to_string(paths.size()));
  }
  if (folders != 0) return pair_by_name(paths, strays);
  return {{{paths.begin(), paths.end()}}};
}

}  // namespace

std::vector<std::vector<int32_t>> sample_shapes(std::span<const std::string> paths) {
  constexpr size_t kMostInputs = 256;  // more paths are many samples of one input
  std::vector<std::vector<int32_t>> shapes;
  for (const std::string& path : paths.first(paths.size() > kMostInputs ? 1 : paths.size()))
    shapes.push_back(sample_shape(path));
  return shapes;
}

std::vector<SampleFiles> find_samples(std::span<const std::string> paths,
                                      std::span<const TensorInfo> inputs) {
  return samples_in(paths, inputs, nullptr);
}

std::vector<SampleFiles> find_samples(std::span<const std::string> paths,
                                      std::span<const TensorInfo> inputs,
                                      std::vector<std::string>& strays) {
  return samples_in(paths, inputs, &strays);
}

}  // namespace npuforge
