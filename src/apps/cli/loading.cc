#include "apps/cli/loading.h"

#include <fmt/core.h>

#include <charconv>
#include <filesystem>

#include "apps/cli/nb_files.h"
#include "base/error.h"
#include "base/file_names.h"
#include "npuforge/io.h"
#include "npuforge/model.h"
#include "npuforge/nb.h"
#include "npuforge/rknn.h"
#include "npuforge/xdna_files.h"

namespace npuforge::cli {
namespace {

Program load_rknn(const Arguments& arguments) {
  return RknnFile::load(arguments.model)
      .program({.core_mask = arguments.cores == 1 ? 0 : (1U << arguments.cores) - 1});
}

/// "1,3,224,224" or "1x3x224x224", with or without brackets. Empty if it is neither.
std::vector<int32_t> parse_sizes(std::string_view text) {
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  std::vector<int32_t> sizes;
  for (size_t start = 0; start <= text.size();) {
    start = std::min(text.find_first_not_of(' ', start), text.size());
    const size_t end = std::min(text.find_first_of(",x", start), text.size());
    const auto [stop, error] =
        std::from_chars(text.data() + start, text.data() + end, sizes.emplace_back());
    if (error != std::errc() || stop != text.data() + end || sizes.back() < 1) return {};
    start = end + 1;
  }
  return sizes;
}

}  // namespace

LoadOptions load_options(const Arguments& arguments) {
  LoadOptions options{.sample_shapes = sample_shapes(arguments.inputs)};
  if (arguments.calibration_folder)
    options.sample_shapes = sample_shapes({&*arguments.calibration_folder, 1});
  for (const std::string& text : arguments.input_shapes) {
    // Names may hold colons, as TensorFlow's do, so only the last one can be a separator.
    const size_t separator = text.find_last_of("=:");
    const std::string name = separator == std::string::npos ? "" : text.substr(0, separator);
    const std::vector<int32_t> sizes = parse_sizes(std::string_view(text).substr(separator + 1));
    if (sizes.empty()) {
      base::reject(
          "--input-shape {}: give INPUT=1,3,224,224 or DIMENSION=128, with sizes from 1 up",
          base::printable(text));
    }
    if (!options.input_shapes.emplace(name, sizes).second)
      base::reject("--input-shape gives '{}' twice", base::printable(name));
  }
  return options;
}

Model load_model(const Arguments& arguments) {
  return Model::load(arguments.model, load_options(arguments));
}

CompileOptions compile_options(const Arguments& arguments) {
  CompileOptions options;
  if (!arguments.target.empty()) options.target = arguments.target;
  if (arguments.max_loop_iterations != 0)
    options.max_loop_iterations = arguments.max_loop_iterations;
  options.cores = arguments.cores;
  options.image_mean = arguments.mean;
  options.image_deviation = arguments.deviation;
  return options;
}

Program compile_model(const Arguments& arguments) {
  return load_model(arguments).compile(compile_options(arguments));
}

Program load_program(const Arguments& arguments) {
  if (std::error_code ignored; std::filesystem::exists(arguments.model + "/model.q4nx", ignored))
    base::reject("{}: this is a language-model pack; use generate, chat or serve", arguments.model);
  if (is_xdna_file(arguments.model) && !base::has_ending(arguments.model, ".json"))
    base::reject("{}: this belongs to an XDNA application; use app run", arguments.model);
  const bool is_nb = NbFile::is_nb(arguments.model);
  if (chooses_layers(arguments) && !is_nb) refuse_layers(arguments);
  if (!Program::is_compiled(arguments.model)) return compile_model(arguments);
  const bool is_rknn = RknnFile::is_rknn(arguments.model);
  if (arguments.cores != 1 && !is_rknn) {
    base::reject("{}: this program has its cores; compile its model again with --cores",
                 arguments.model);
  }
  if (arguments.max_loop_iterations != 0)
    base::reject("{}: a compiled program has its limit on loops; compile its model again",
                 arguments.model);
  if (!arguments.input_shapes.empty())
    base::reject("{}: a compiled program has its shapes; compile its model again", arguments.model);
  Program program = is_rknn ? load_rknn(arguments)
                    : is_nb ? load_nb(arguments)
                            : Program::load(arguments.model);
  if (!arguments.target.empty() && arguments.target != program.target()) {
    base::reject(
        "{}: this program is compiled for {}, not {}; leave out --target, or "
        "compile its model again",
        arguments.model, program.target(), arguments.target);
  }
  return program;
}

DeviceChoice device_choice(const Arguments& arguments) {
  if (arguments.device == "sim") return DeviceChoice::kSimulator;
  return arguments.device == "board" ? DeviceChoice::kBoard : DeviceChoice::kAuto;
}

Session open_session(const Program& program, const Arguments& arguments) {
  return base::within(arguments.model, [&] {
    return Session(program, {.device = device_choice(arguments), .threads = arguments.threads});
  });
}

std::vector<std::vector<uint8_t>> read_inputs(const Program& program, const Arguments& arguments) {
  const std::vector<TensorInfo> inputs = program.inputs();
  if (inputs.size() != arguments.inputs.size()) {
    std::string wanted;
    for (const TensorInfo& input : inputs)
      wanted += fmt::format(" '{}' {};", input.name, input.type_and_shape());
    base::reject("{}: give one file for each input:{} you gave {}", arguments.model, wanted,
                 arguments.inputs.size());
  }
  const ImageOptions options = arguments.mean.empty() && arguments.deviation.empty()
                                   ? ImageOptions{program.image_mean(), program.image_deviation()}
                                   : ImageOptions{arguments.mean, arguments.deviation};
  std::vector<std::vector<uint8_t>> values;
  for (size_t i = 0; i < inputs.size(); ++i)
    values.push_back(read_input(arguments.inputs[i], inputs[i], options));
  return values;
}

std::vector<std::string> load_labels(const Arguments& arguments,
                                     std::span<const TensorInfo> outputs) {
  if (arguments.labels.empty()) return {};
  const std::vector<std::string> labels = read_labels(arguments.labels);
  return base::within(arguments.labels, [&] { return fit_labels(labels, outputs); });
}

bool is_same_file(const std::string& first, const std::string& second) {
  std::error_code one_is_missing;
  return std::filesystem::equivalent(first, second, one_is_missing);
}

}  // namespace npuforge::cli
