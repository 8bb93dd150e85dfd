// The subcommands. Each prints its result to stdout, and throws an Error to fail.
#pragma once

#include <string>
#include <vector>

namespace npuforge::cli {

/// The command line, parsed. A subcommand has only the options that it declares.
struct Arguments {
  std::string model;
  std::vector<std::string> inputs;
  std::string target;  ///< empty: the chip of a compiled file, else cpu
  std::string device = "auto";
  int threads = 0;
  int cores = 1;
  int max_loop_iterations = 0;  ///< 0: the default
  bool json = false;

  std::string output_folder;
  std::string labels;
  std::vector<float> mean;
  std::vector<float> deviation;

  std::string output;
  std::string dump_folder;
  bool strict = false;

  std::string other_model;  ///< to compare with

  std::string html;
  std::string reference = "reference";
  double tolerance = 1;

  int runs = 0;  ///< 0: as many as fit in about a second
};

void run(const Arguments& arguments);
void compile(const Arguments& arguments);
void compare(const Arguments& arguments);
void convert(const Arguments& arguments);
void bench(const Arguments& arguments);
void inspect(const Arguments& arguments);
void disasm(const Arguments& arguments);
void doctor(const Arguments& arguments);

}  // namespace npuforge::cli
