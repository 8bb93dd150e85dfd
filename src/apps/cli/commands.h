// The subcommands. Each prints its result to stdout, and throws an Error to fail.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "apps/server/settings.h"
#include "npuforge/generation.h"

namespace npuforge::cli {

/// The options that only language models have.
struct LanguageArguments {
  int context = 0;
  bool precise = false;

  std::optional<std::string> prompt;
  std::string prompt_file;
  std::optional<std::string> tokens;
  std::optional<std::string> system;
  bool raw = false;
  std::string logits;

  std::optional<int> prompt_tokens;
  std::optional<int> new_tokens;
  Sampling sampling;
  std::vector<std::string> stop;
  bool ignore_end = false;
};

/// The options that only XDNA applications have.
struct AppArguments {
  std::vector<std::string> settings;  ///< kernel.name=value
  std::vector<std::string> types;     ///< kernel.name=type
  std::string metadata;
  std::string sequence;
  std::string binding;
  std::vector<std::string> kernels;
  std::vector<std::string> outputs;
};

/// The options that only `pack` has.
struct PackArguments {
  bool list_tensors = false;
  std::string type;  ///< q4_0, q4_1, q8, or empty
};

struct Arguments;
using Command = void (*)(const Arguments&);

/// The command line, parsed. A subcommand has only the options that it declares.
struct Arguments {
  Command command = nullptr;
  std::string model;
  std::vector<std::string> inputs;
  std::vector<std::string> input_shapes;  ///< name=1,3,224,224
  std::string target;                     ///< empty: the chip of a compiled file, else cpu
  std::string device = "auto";
  int threads = 0;
  int cores = 1;
  int max_loop_iterations = 0;  ///< 0: the default
  bool json = false;
  std::string start_at;  ///< layers of a .nb file
  std::string stop_at;

  std::string output_folder;
  std::string labels;
  std::string drawing;
  float min_score = 0.3F;
  std::vector<float> mean;
  std::vector<float> deviation;

  std::string output;
  std::string dump_folder;
  bool strict = false;
  std::optional<std::string> calibration_folder;
  std::optional<double> min_cosine;

  std::string other_model;  ///< to compare with

  std::string html;
  std::string reference = "reference";
  std::optional<double> tolerance;

  int runs = 0;  ///< 0: as many as fit in about a second
  bool layers = false;

  AppArguments app;
  LanguageArguments language;
  PackArguments pack;
  server::Settings server;
};

void run(const Arguments& arguments);
void compile(const Arguments& arguments);
void compare(const Arguments& arguments);
void convert(const Arguments& arguments);
void bench(const Arguments& arguments);
void inspect(const Arguments& arguments);
void disasm(const Arguments& arguments);
void doctor(const Arguments& arguments);
void selftest(const Arguments& arguments);

void app_run(const Arguments& arguments);
void app_binding(const Arguments& arguments);
void app_sequence(const Arguments& arguments);
/// `inspect` and `disasm` hand over to these for a file of an XDNA application.
void xdna_inspect(const Arguments& arguments);
void xdna_disasm(const Arguments& arguments);

void generate(const Arguments& arguments);
void chat(const Arguments& arguments);
void serve(const Arguments& arguments);
void pack_plan(const Arguments& arguments);
void pack_convert(const Arguments& arguments);
void pack_check(const Arguments& arguments);

/// A folder, or a file of a kind that holds one. `bench` then hands over to `pack_bench`, and
/// `inspect` to `pack_plan`.
bool is_language_model(const std::string& path);
void pack_bench(const Arguments& arguments);

}  // namespace npuforge::cli
