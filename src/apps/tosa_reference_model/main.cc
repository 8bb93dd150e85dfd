#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <optional>

#include "apps/tosa_reference_model/arrays.h"
#include "apps/tosa_reference_model/log.h"
#include "apps/tosa_reference_model/test_description.h"
#include "base/download.h"
#include "base/error.h"
#include "base/file_names.h"
#include "formats/tosa/reader.h"

namespace npuforge::tosa_command {
namespace {

constexpr int kExitUsage = 1;  // as in Arm's model
constexpr int kExitNoResult = 3;

TosaOptions graph_options(const Options& options, const TestDescription& test) {
  TosaOptions result{.level_8k = options.text("tosa_level") == "EIGHTK",
                     .terminate_early = test.terminate_early,
                     .keep_intermediates = options.is_on("dump_intermediates"),
                     .threads = options.number("threads")};
  if (options.is_on("precise_mode")) result.mode = TosaOptions::Mode::kPrecise;
  if (options.given("max_loop_iterations"))
    result.max_loop_iterations = options.number("max_loop_iterations");
  const char* openmp = std::getenv("OMP_NUM_THREADS");
  if (openmp && result.threads == 0) result.threads = std::clamp(std::atoi(openmp), 0, 256);
  return result;
}

TosaGraph load_graph(const TestDescription& test, const TosaOptions& options) {
  if (!base::has_ending(test.graph, ".json")) return TosaGraph::load(test.graph, options);
  const base::SharedBytes text = base::map_text_download(test.graph);
  return base::within(test.graph, [&] {
    return TosaGraph::from_bytes(tosa::file_of_json(base::text_of(text.view()), test.schema).view(),
                                 options);
  });
}

/// For each file, the index of its tensor.
std::vector<size_t> match(const std::vector<TensorFile>& files,
                          const std::vector<TensorInfo>& tensors, std::string_view what,
                          bool all_needed) {
  std::string names;
  for (const TensorInfo& tensor : tensors)
    names += fmt::format("{}'{}'", names.empty() ? "" : ", ", tensor.name);
  std::vector<size_t> indices;
  for (const TensorFile& file : files) {
    indices.push_back(std::ranges::find(tensors, file.name, &TensorInfo::name) - tensors.begin());
    if (indices.back() == tensors.size())
      base::reject("the graph has no {} '{}'; it has {}", what, file.name,
                   names.empty() ? "none" : names);
  }
  for (const TensorInfo& tensor : tensors) {
    if (all_needed && std::ranges::count(files, tensor.name, &TensorFile::name) == 0)
      base::reject("no file is named for the graph's {} '{}'", what, tensor.name);
  }
  return indices;
}

/// One evaluation of the test, in one mode.
class Run {
 public:
  Run(const TestDescription& test, const TosaOptions& options)
      : test_(test), graph_(load_graph(test, options)) {}

  TosaGraph& graph() { return graph_; }

  void read_inputs(bool variables_too) {
    std::vector<TensorInfo> outputs;
    for (const TosaGraph::Value& output : graph_.outputs()) outputs.push_back(output.tensor);
    outputs_ = match(test_.outputs, outputs, "output", true);
    const std::vector<TensorInfo> variables = graph_.variables();
    variables_ = match(test_.variables, variables, "variable", false);
    const std::vector<TensorInfo> inputs = graph_.inputs();
    const std::vector<size_t> indices = match(test_.inputs, inputs, "input", true);
    for (size_t i = 0; i < indices.size(); ++i)
      graph_.set_input(indices[i], read_array(test_.inputs[i].path, inputs[indices[i]]).view());
    for (size_t i = 0; variables_too && i < variables_.size(); ++i)
      graph_.set_variable(variables_[i],
                          read_array(test_.variables[i].path, variables[variables_[i]]).view());
  }

  void write_outputs(base::Drafts& files, const std::string& prefix) const {
    const std::vector<TosaGraph::Value> values = graph_.outputs();
    for (size_t i = 0; i < outputs_.size(); ++i) {
      std::filesystem::path path = test_.outputs[i].path;
      write_array(files, path.replace_filename(prefix + path.filename().string()),
                  values[outputs_[i]]);
    }
  }

  void write_variables(base::Drafts& files) const {
    const std::vector<TosaGraph::Value> values = graph_.variable_values();
    for (size_t i = 0; i < variables_.size(); ++i)
      write_array(files, test_.variables[i].path, values[variables_[i]]);
  }

 private:
  const TestDescription& test_;
  TosaGraph graph_;
  std::vector<size_t> outputs_;
  std::vector<size_t> variables_;
};

int report(const TosaGraph& graph) {
  if (graph.status() != GraphStatus::kValid) {
    fmt::print(stderr, "{}\nGraph result: {}.\n", graph.reason(),
               graph.status() == GraphStatus::kError ? "ERROR" : "UNPREDICTABLE");
  }
  return static_cast<int>(graph.status());
}

int execute(const Options& options) {
  if (options.given("custom_op_lib_path"))
    base::reject(
        "plug-ins for Arm's model cannot be loaded; give custom operators to a Session of the C++ "
        "API");
  const TestDescription test = read_description(options);
  TosaOptions chosen = graph_options(options, test);
  const bool reads_variables = options.is_on("initialize_variable_tensor_from_numpy");
  Run run(test, chosen);
  if (run.graph().status() == GraphStatus::kError || options.is_on("validate_only"))
    return report(run.graph());
  run.read_inputs(reads_variables);
  if (!options.is_on("eval")) return report(run.graph());
  run.graph().run();
  write_log(run.graph(), options);
  if (run.graph().status() != GraphStatus::kValid || !options.is_on("output_tensors"))
    return report(run.graph());

  base::Drafts files({.waits_for_disk = false});
  run.write_outputs(files, "");
  if (chosen.mode == TosaOptions::Mode::kPrecise && test.needs_bounds) {
    chosen.mode = TosaOptions::Mode::kBounds;
    Run bounds(test, chosen);
    bounds.read_inputs(reads_variables);
    bounds.graph().run();
    bounds.write_outputs(files, "bounds_");
  }
  run.write_variables(files);
  files.publish();
  return 0;
}

int complain(std::string_view message, int exit_code) {
  std::fflush(stdout);
  fmt::print(stderr, "tosa_reference_model: {}\n", base::printable(message));
  return exit_code;
}

}  // namespace
}  // namespace npuforge::tosa_command

int main(int count, char** words) {
  using namespace npuforge::tosa_command;
  std::optional<Options> options;
  try {
    options.emplace(count, words);
    if (options->is_on("help")) {
      std::fputs(Options::help().c_str(), stdout);
      return kExitUsage;
    }
    if (options->is_on("version")) {
      std::puts("Model version 1.0.2 (npuforge " NPUFORGE_VERSION ")");
      if (count == 2) return 0;
    }
    return execute(*options);
  } catch (const std::bad_alloc&) {
    return complain("out of memory", kExitNoResult);
  } catch (const std::exception& error) {
    if (!options) return complain(std::string(error.what()) + "; see --help", kExitUsage);
    return complain(error.what(), kExitNoResult);
  }
}
