#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "apps/cli/commands.h"
#include "apps/cli/loading.h"
#include "apps/cli/report.h"
#include "npuforge/io.h"

namespace npuforge::cli {
namespace {

constexpr size_t kShownClasses = 5;

using Labels = std::vector<std::string>;

/// The largest values of a list, and the range of anything else.
Json summarize(const TensorInfo& output, std::span<const uint8_t> bytes, const Labels& labels) {
  const std::vector<double> values = real_values(output, bytes);
  Json summary = to_json(output);
  summary["min"] = std::ranges::min(values);
  summary["mean"] =
      std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
  summary["max"] = std::ranges::max(values);
  if (!is_list(output)) return summary;
  for (const size_t index : top_indices(values, kShownClasses)) {
    Json entry{{"index", index}, {"score", values[index]}};
    if (labels.size() == values.size()) entry["label"] = labels[index];
    summary["top"].push_back(std::move(entry));
  }
  return summary;
}

void print_summary(const Json& summary) {
  const auto number = [](const Json& value) { return value.get<double>(); };
  if (!summary.contains("top")) {
    fmt::print("  min {:.6g}, mean {:.6g}, max {:.6g}\n", number(summary["min"]),
               number(summary["mean"]), number(summary["max"]));
    return;
  }
  for (const Json& entry : summary["top"]) {
    const std::string label = entry.value("label", "");
    fmt::print("{:>7}  {:.4f}{}{}\n", entry["index"].get<size_t>(), number(entry["score"]),
               label.empty() ? "" : "  ", label);
  }
}

}  // namespace

void run(const Arguments& arguments) {
  const Program program = load_program(arguments);
  const std::vector<TensorInfo> outputs = program.outputs();
  const std::vector<std::vector<uint8_t>> inputs = read_inputs(program, arguments);
  const Labels labels = load_labels(arguments, outputs);

  Session session = open_session(program, arguments);
  for (size_t i = 0; i < inputs.size(); ++i) session.set_input(i, inputs[i]);
  session.run();

  Json result = to_json(session);
  for (size_t i = 0; i < outputs.size(); ++i) {
    result["outputs"].push_back(summarize(outputs[i], session.output(i), labels));
    if (arguments.output_folder.empty()) continue;
    write_npy(fmt::format("{}/out{}.npy", arguments.output_folder, i), outputs[i],
              session.output(i));
  }
  if (arguments.json) {
    print_json(result);
    return;
  }
  fmt::print("Ran {}\n", describe(session));
  for (size_t i = 0; i < outputs.size(); ++i) {
    fmt::print("{}\n", describe("output", i, outputs[i]));
    print_summary(result["outputs"][i]);
  }
}

}  // namespace npuforge::cli
