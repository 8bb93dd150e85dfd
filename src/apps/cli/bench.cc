#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <random>

#include "apps/cli/commands.h"
#include "apps/cli/loading.h"
#include "apps/cli/report.h"
#include "base/error.h"

namespace npuforge::cli {
namespace {

constexpr double kBudgetMs = 1000;
constexpr size_t kLeastRuns = 5;
constexpr size_t kMostLayerRuns = 1000;

class Stopwatch {
 public:
  /// Since it was made, or last asked.
  double lap_ms() {
    const Clock::time_point last = std::exchange(start_, Clock::now());
    return std::chrono::duration<double, std::milli>(start_ - last).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

/// Random bytes; for float32, random values from 0 to 1. Other types stay zero, since such integers
/// are often indices, or would overflow.
void fill_randomly(std::span<uint8_t> bytes, ElementType type) {
  if (type != ElementType::kUint8 && type != ElementType::kInt8 && type != ElementType::kFloat32)
    return;
  std::minstd_rand random;
  std::ranges::generate(bytes, [&] { return static_cast<uint8_t>(random() >> 8); });
  for (size_t offset = 0; type == ElementType::kFloat32 && offset < bytes.size();
       offset += sizeof(float)) {
    const float value = static_cast<float>(bytes[offset]) / 255;
    std::memcpy(&bytes[offset], &value, sizeof value);
  }
}

void set_inputs(Session& session, const Arguments& arguments) {
  if (arguments.inputs.empty()) {
    const std::vector<TensorInfo> inputs = session.program().inputs();
    for (size_t i = 0; i < inputs.size(); ++i) fill_randomly(session.input(i), inputs[i].type);
    return;
  }
  const std::vector<std::vector<uint8_t>> inputs = read_inputs(session.program(), arguments);
  for (size_t i = 0; i < inputs.size(); ++i) session.set_input(i, inputs[i]);
}

/// Sorted, and without the first run, which warms the caches.
std::vector<double> time_runs(Session& session, size_t wanted) {
  session.run();
  std::vector<double> times;
  double total = 0;
  while (wanted != 0 ? times.size() < wanted : times.size() < kLeastRuns || total < kBudgetMs) {
    Stopwatch stopwatch;
    session.run();
    total += times.emplace_back(stopwatch.lap_ms());
  }
  std::ranges::sort(times);
  return times;
}

/// Each operator with its median time. Reading the clock slows a run, so these are further runs.
Json time_layers(Session& session, size_t runs) {
  const std::vector<OperatorInfo> operators = session.program().operators();
  std::vector<std::vector<double>> samples(operators.size());
  for (size_t run = 0; run < std::min(runs, kMostLayerRuns); ++run) {
    const std::vector<double> times = session.run_timed();
    for (size_t i = 0; i < times.size(); ++i) samples[i].push_back(times[i]);
  }
  Json layers = Json::array();
  for (size_t i = 0; i < operators.size(); ++i) {
    std::ranges::sort(samples[i]);
    layers.push_back({{"name", operators[i].name},
                      {"type", operators[i].type},
                      {"multiply_adds", operators[i].multiply_adds},
                      {"median_ms", samples[i][samples[i].size() / 2]}});
  }
  return layers;
}

void print_layers(const Json& layers, double run_ms) {
  fmt::print("{:>4}  {:<23}  {:>9}  {:>6}  {:>13}  {:>7}  name\n", "#", "operator", "ms", "share",
             "multiply-adds", "G/s");
  for (size_t i = 0; i < layers.size(); ++i) {
    const double ms = layers[i]["median_ms"];
    const uint64_t multiply_adds = layers[i]["multiply_adds"];
    const std::string rate =
        multiply_adds == 0 || ms == 0 ? "" : fmt::format("{:.1f}", multiply_adds / ms / 1e6);
    fmt::print("{:>4}  {:<23}  {:>9.4f}  {:>5.1f}%  {:>13}  {:>7}  {}\n", i,
               base::printable(layers[i]["type"].get<std::string>()), ms, 100 * ms / run_ms,
               multiply_adds, rate, base::printable(layers[i]["name"].get<std::string>()));
  }
}

}  // namespace

void bench(const Arguments& arguments) {
  if (arguments.layers && is_language_model(arguments.model))
    base::reject("{}: --layers times the operators of a model, not a pack", arguments.model);
  if (is_language_model(arguments.model)) return pack_bench(arguments);
  const LanguageArguments& language = arguments.language;
  if (language.prompt_tokens || language.new_tokens || language.context != 0 || language.precise)
    base::reject("{}: the options for packs need the folder of a pack", arguments.model);
  Stopwatch stopwatch;
  const Program program = load_program(arguments);
  const double compile_ms = stopwatch.lap_ms();
  Session session = open_session(program, arguments);
  const double session_ms = stopwatch.lap_ms();
  set_inputs(session, arguments);
  const std::vector<double> times = base::within(
      arguments.inputs.empty() ? "on made-up inputs, since no file was given" : arguments.model,
      [&] { return time_runs(session, arguments.runs); });
  const double median_ms = times[times.size() / 2];
  const Json layers = arguments.layers ? time_layers(session, times.size()) : Json();

  if (arguments.json) {
    Json result = to_json(session);
    result.update({{"instruction_set", instruction_set()},
                   {"runs", times.size()},
                   {"median_ms", median_ms},
                   {"min_ms", times.front()},
                   {"max_ms", times.back()},
                   {"compile_ms", compile_ms},
                   {"session_ms", session_ms}});
    if (arguments.layers) result["layers"] = layers;
    print_json(result);
    return;
  }
  if (arguments.layers) print_layers(layers, median_ms);
  fmt::print("Timed {}\n", describe(session));
  fmt::print("median {:.3f} ms, min {:.3f}, max {:.3f} ({} runs; threads: {}; kernels: {})\n",
             median_ms, times.front(), times.back(), times.size(), session.threads(),
             instruction_set());
  fmt::print("compiling or loading took {:.1f} ms, starting the session {:.1f} ms\n", compile_ms,
             session_ms);
  if (session.device() == "sim")
    fmt::print("These are the simulator's times; they say nothing about the chip's.\n");
}

}  // namespace npuforge::cli
