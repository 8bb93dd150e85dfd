#include <fmt/format.h>

#include <algorithm>
#include <chrono>

#include "apps/cli/app_files.h"
#include "apps/cli/app_values.h"
#include "apps/cli/commands.h"
#include "apps/cli/loading.h"
#include "apps/cli/output_files.h"
#include "apps/cli/report.h"
#include "base/error.h"
#include "npuforge/io.h"
#include "npuforge/kernel_files.h"

namespace npuforge::cli {
namespace {

constexpr size_t kShownValues = 8;

AppRunner open_runner(const Arguments& arguments) {
  const AppArguments& app = arguments.app;
  AppOptions options{device_choice(arguments), app.sequence, app.metadata, app.binding};
  for (const std::string& path : app.kernels) options.kernels.push_back(load_kernel(path));
  for (HostKernel& kernel : trusted_kernels_beside(arguments.model))
    options.kernels.push_back(std::move(kernel));
  return AppRunner(arguments.model, options);
}

/// The places among a call's buffers of its inputs, or of its outputs.
std::vector<size_t> places_of(const AppRunner& app, bool AppArgument::*role) {
  std::vector<size_t> places;
  for (size_t place = 0; place < app.arguments().size(); ++place)
    if (app.arguments()[place].*role) places.push_back(place);
  return places;
}

void expect_files(const Arguments& arguments, const AppRunner& app, std::span<const size_t> places,
                  size_t given, std::string_view what) {
  if (given == places.size()) return;
  std::string wanted = places.empty() ? " there are none;" : "";
  for (const size_t place : places) {
    const TensorInfo& tensor = app.arguments()[place].tensor;
    wanted += fmt::format(" '{}' {};", tensor.name, tensor.type_and_shape());
  }
  base::reject("{}: give one {}:{} you gave {}", arguments.model, what, wanted, given);
}

/// Fills the inputs, and returns the form of the first that is an image.
std::optional<Picture> fill_inputs(const Arguments& arguments, const AppRunner& app,
                                   const std::vector<AppBuffer>& buffers) {
  const std::vector<size_t> places = places_of(app, &AppArgument::is_input);
  expect_files(arguments, app, places, arguments.inputs.size(), "file for each input");
  std::optional<Picture> picture;
  for (size_t index = 0; index < places.size(); ++index) {
    const AppInput input = read_app_input(arguments.inputs[index], app.arguments()[places[index]]);
    const AppBuffer& buffer = buffers[places[index]];
    std::copy_n(input.bytes.begin(), buffer.bytes().size(), buffer.bytes().begin());
    if (!picture) picture = input.picture;
  }
  return picture;
}

/// Each with the place of its buffer.
std::vector<std::pair<size_t, AppOutput>> plan_files(const Arguments& arguments,
                                                     const AppRunner& app,
                                                     const std::optional<Picture>& like) {
  const std::vector<size_t> places = places_of(app, &AppArgument::is_output);
  const std::vector<std::string>& names = arguments.app.outputs;
  if (!names.empty()) expect_files(arguments, app, places, names.size(), "-o for each output");
  std::vector<std::pair<size_t, AppOutput>> files;
  for (size_t index = 0; index < places.size(); ++index) {
    const auto add = [&](const std::string& path) {
      files.emplace_back(places[index],
                         AppOutput(path, app.arguments()[places[index]].tensor, like));
    };
    if (!names.empty()) add(names[index]);
    if (!arguments.output_folder.empty()) add(array_path(arguments.output_folder, index));
  }
  return files;
}

/// Returns the median time of a call, in milliseconds.
double call(AppRunner& app, const std::vector<AppBuffer>& buffers, int calls) {
  for (const AppBuffer& buffer : buffers) buffer.sync_to_npu();
  std::vector<double> times;
  for (int count = 0; count < calls; ++count) {
    const auto start = std::chrono::steady_clock::now();
    app.call(buffers);
    times.push_back(
        std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
            .count());
  }
  for (const AppBuffer& buffer : buffers) buffer.sync_from_npu();
  std::ranges::sort(times);
  return times[(times.size() - 1) / 2];
}

/// The range of its values, and the first few. A frame is too large to convert in one piece.
Json summarize(const TensorInfo& tensor, std::span<const uint8_t> bytes) {
  constexpr size_t kPiece = 4096;
  Json summary = to_json(tensor);
  double lowest = HUGE_VAL, highest = -HUGE_VAL, sum = 0;
  for (size_t first = 0; first < tensor.elements(); first += kPiece) {
    const TensorInfo piece{
        .type = tensor.type,
        .shape = {static_cast<int>(std::min(kPiece, tensor.elements() - first))}};
    const std::vector<double> values =
        real_values(piece, bytes.subspan(first * size_of(tensor.type), piece.bytes()));
    if (first == 0)
      summary["first"] = std::span(values).first(std::min(values.size(), kShownValues));
    for (const double value : values) {
      lowest = std::min(lowest, value);
      highest = std::max(highest, value);
      sum += value;
    }
  }
  summary["min"] = lowest;
  summary["mean"] = sum / static_cast<double>(tensor.elements());
  summary["max"] = highest;
  return summary;
}

Json parameters_of(const AppRunner& app) {
  Json all = Json::array();
  for (const AppParameter& parameter : app.parameters()) {
    const std::string name = parameter.kernel + "." + parameter.name;
    all.push_back({{"name", name},
                   {"type", name_of(parameter.type)},
                   {"value", json_of_value(name_of(parameter.type), app.get(name))},
                   {"word", app.word(name)}});
  }
  return all;
}

void print_result(const Json& result, const AppRunner& app) {
  const int calls = result["calls"];
  fmt::print("Ran {} on the {}: {} of {:.3g} ms\n{}\n", base::printable(app.name()),
             app.device() == "sim" ? "simulator" : "board",
             calls == 1 ? "1 call" : fmt::format("{} calls", calls),
             result["median_ms"].get<double>(), app.notice());
  if (app.parameters_lag())
    fmt::print(
        "It reads parameters a call ahead, so only calls after the first use their values.\n");
  for (const Json& parameter : result["parameters"]) {
    const std::string name = parameter["name"];
    const std::string type = parameter["type"];
    fmt::print("  {} = {} ({}, {:#010x})\n", base::printable(name),
               text_of_value(type, app.get(name)), type, app.word(name));
  }
  const std::vector<size_t> places = places_of(app, &AppArgument::is_output);
  for (size_t index = 0; index < places.size(); ++index) {
    const TensorInfo& tensor = app.arguments()[places[index]].tensor;
    const Json& summary = result["outputs"][index];
    fmt::print("{}\n  {:.10g}{}\n  min {:.6g}, mean {:.6g}, max {:.6g}\n",
               describe("output", index, tensor),
               fmt::join(summary["first"].get<std::vector<double>>(), " "),
               tensor.elements() > kShownValues ? " ..." : "", summary["min"].get<double>(),
               summary["mean"].get<double>(), summary["max"].get<double>());
  }
}

}  // namespace

void app_run(const Arguments& arguments) {
  AppRunner app = open_runner(arguments);
  for (const std::string& type : arguments.app.types) app.assign_type(type);
  for (const std::string& setting : arguments.app.settings) app.assign(setting);

  std::vector<AppBuffer> buffers;
  for (const AppArgument& argument : app.arguments())
    buffers.push_back(app.allocate(std::max<size_t>(argument.tensor.bytes(), 1)));
  const auto files = plan_files(arguments, app, fill_inputs(arguments, app, buffers));

  const int calls = arguments.runs != 0 ? arguments.runs : app.parameters_lag() ? 2 : 1;
  const double median_ms = call(app, buffers, calls);
  base::Drafts drafts;
  for (const auto& [place, file] : files) file.write(drafts, buffers[place].bytes());
  drafts.publish();

  Json result{{"application", app.name()}, {"target", "phoenix"},
              {"device", app.device()},    {"core_programs_executed", app.device() != "sim"},
              {"notice", app.notice()},    {"calls", calls},
              {"median_ms", median_ms},    {"parameters", parameters_of(app)},
              {"outputs", Json::array()}};
  for (const size_t place : places_of(app, &AppArgument::is_output))
    result["outputs"].push_back(summarize(app.arguments()[place].tensor, buffers[place].bytes()));
  if (arguments.json) return print_json(result);
  print_result(result, app);
}

}  // namespace npuforge::cli
