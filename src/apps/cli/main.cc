#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>

#include "apps/cli/commands.h"
#include "npuforge/program.h"

namespace npuforge::cli {
namespace {

constexpr int kExitFailure = 1;
constexpr int kExitBadInput = 2;

std::string examples(std::initializer_list<const char*> commands) {
  std::string text = "Examples:";
  for (const char* command : commands) text.append("\n  npuforge ").append(command);
  return text;
}

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "npuforge " NPUFORGE_VERSION);
    app_.require_subcommand(0, 1);
    app_.footer(examples({"run model.tflite cat.jpg --target a311d --labels labels.txt",
                          "compare model.tflite photos/ --target a311d --html report.html",
                          "compare --help"}));
    add_run();
    add_compile();
    add_compare();
    add_convert();
    add_bench();
    add_model_command("inspect", "Show what a model or a program holds", inspect)
        .footer(examples({"inspect model.tflite", "inspect model.rknn --json"}));
    add_model_command("disasm", "Show a program's steps and NPU commands by field name", disasm)
        .footer(
            examples({"disasm model.tflite --target a311d", "disasm model.rknn --diff other.rknn"}))
        ->add_option("--diff", arguments_.other_model,
                     "Show only how this second program's commands differ");
    add_command("doctor", "Say which NPU, driver and permission is present or missing", doctor)
        .footer(examples({"doctor", "doctor --json"}));
  }

  int execute(int count, char** words) {
    try {
      app_.parse(count, words);
    } catch (const CLI::Success& request) {
      return app_.exit(request);
    } catch (const CLI::ParseError& error) {
      throw Error(Error::Kind::kBadInput, std::string(error.what()) + "; see --help");
    }
    if (!command_)
      throw Error(Error::Kind::kBadInput, "name a command, such as run or compile; see --help");
    command_(arguments_);
    if (std::fflush(stdout) != 0)
      throw Error(Error::Kind::kFailure, "cannot write the result to stdout");
    return 0;
  }

 private:
  using Command = void (*)(const Arguments&);

  void add_run() {
    CLI::App& parser = add_model_command("run", "Run a model and print its answer", run);
    add_running_options(parser);
    parser.add_option("--output-dir", arguments_.output_folder,
                      "Write out0.npy, out1.npy, ... there");
    add_labels(parser);
    parser.footer(examples({"run model.tflite cat.jpg --labels labels.txt",
                            "run model.tflite cat.jpg --mean 127.5 --std 127.5 --target a311d",
                            "run model.npuf input.npy --output-dir results"}));
  }

  void add_compile() {
    CLI::App& parser =
        add_model_command("compile", "Compile a model and say where each operator went", compile);
    parser.add_option("-o,--output", arguments_.output, "The .npuf file to write");
    parser.add_flag("--strict", arguments_.strict, "Fail if any operator falls back to the CPU");
    parser.add_option("--dump", arguments_.dump_folder,
                      "Write every device buffer into this folder");
    parser.footer(examples({"compile model.tflite --target a311d -o model.npuf",
                            "compile model.tflite --target a311d --json"}));
  }

  void add_compare() {
    CLI::App& parser = add_command(
        "compare", "Compare a target with the reference, and find the first wrong layer", compare);
    parser.add_option("MODEL", arguments_.model, "A model that is not compiled yet")->required();
    add_running_options(parser).description(
        "Arrays or images as for run, or folders of them; several inputs take one each");
    parser.add_option("--html", arguments_.html, "Also write the report as one page");
    add_labels(parser);
    parser.add_option("--tolerance", arguments_.tolerance,
                      "A layer is wrong if its own error is above so many steps (default: 1)");
    parser
        .add_option("--reference", arguments_.reference,
                    "cpu gives the reference's bytes far sooner, for large folders")
        ->check(CLI::IsMember({"reference", "cpu"}));
    parser.add_flag("--strict", arguments_.strict,
                    "Fail if a layer is wrong or a file had to be skipped");
    parser.footer(
        examples({"compare model.tflite cat.jpg --target a311d --html report.html",
                  "compare model.tflite photos/ --target a311d --reference cpu --labels labels.txt",
                  "compare model.tflite input.npy --target a311d --strict --json"}));
  }

  void add_convert() {
    CLI::App& parser = add_command("convert", "Write a model as TOSA 1.0", convert);
    parser.add_option("MODEL", arguments_.model, "A .tflite model, or a .tosa file from 0.80 on")
        ->required();
    parser.add_option("-o,--output", arguments_.output, "The .tosa file to write")->required();
    parser.footer(examples({"convert model.tflite -o model.tosa", "convert old.tosa -o new.tosa"}));
  }

  void add_bench() {
    CLI::App& parser =
        add_model_command("bench", "Time a model, on random inputs unless some are given", bench);
    add_running_options(parser);
    parser.add_option("--runs", arguments_.runs, "How often (default: for about a second)")
        ->check(CLI::Range(1, 1000000));
    parser.footer(
        examples({"bench model.tflite --threads 1", "bench model.npuf cat.jpg --runs 100"}));
  }

  CLI::App& add_command(const char* name, const char* summary, Command command) {
    CLI::App& parser = *app_.add_subcommand(name, summary);
    parser.callback([this, command] { command_ = command; });
    parser.add_flag("--json", arguments_.json, "Print the result as JSON");
    std::string names;
    for (const std::string& target : targets()) names += (names.empty() ? "" : "|") + target;
    parser
        .add_option("--target", arguments_.target, "Default: the chip of a compiled file, else cpu")
        ->type_name(names);
    parser
        .add_option("--device", arguments_.device,
                    "auto takes a board if there is one, else the simulator")
        ->check(CLI::IsMember({"auto", "sim", "board"}));
    parser.add_option("--threads", arguments_.threads, "Default: one for each processor, up to 8")
        ->check(CLI::Range(1, 256));
    return parser;
  }

  CLI::App& add_model_command(const char* name, const char* summary, Command command) {
    CLI::App& parser = add_command(name, summary, command);
    parser
        .add_option("MODEL", arguments_.model,
                    "A .tflite or .tosa model, or a .npuf or .rknn program")
        ->required();
    parser.add_option("--cores", arguments_.cores, "Which of a .rknn file's programs (default: 1)")
        ->check(CLI::Range(1, 3));
    parser
        .add_option("--max-loop-iterations", arguments_.max_loop_iterations,
                    "Of all loops of one run together (default: 1000000)")
        ->check(CLI::Range(1, INT32_MAX));
    return parser;
  }

  void add_labels(CLI::App& parser) {
    parser.add_option("--labels", arguments_.labels, "Class names, one on each line");
  }

  /// Returns INPUT.
  CLI::Option& add_running_options(CLI::App& parser) {
    const auto add_list = [&](const char* name, std::vector<float>& values, const char* help) {
      parser.add_option(name, values, help)->delimiter(',')->allow_extra_args(false);
    };
    add_list("--mean", arguments_.mean,
             "An image's pixel p becomes (p - mean) / std; one value, or R,G,B");
    add_list("--std", arguments_.deviation,
             "Without both, pixels span the input type's range (float: 0 to 1)");
    return *parser.add_option("INPUT", arguments_.inputs,
                              "For each input: a .npy array, a raw .bin, or a PNG, JPEG or BMP");
  }

  CLI::App app_{"npuforge: compile models for edge NPUs, and run them with or without a board",
                "npuforge"};
  Arguments arguments_;
  Command command_ = nullptr;
};

int report(std::string message, int exit_code) {
  // A path may hold anything, and an error is one line.
  std::ranges::replace_if(
      message, [](unsigned char character) { return character < ' '; }, '?');
  std::fflush(stdout);
  std::fprintf(stderr, "npuforge: %s\n", message.c_str());
  return exit_code;
}

}  // namespace
}  // namespace npuforge::cli

int main(int count, char** words) {
  namespace cli = npuforge::cli;
  try {
    return cli::CommandLine().execute(count, words);
  } catch (const npuforge::Error& error) {
    const bool bad_input = error.kind() == npuforge::Error::Kind::kBadInput;
    return cli::report(error.what(), bad_input ? cli::kExitBadInput : cli::kExitFailure);
  } catch (const std::bad_alloc&) {
    return cli::report("out of memory", cli::kExitFailure);
  } catch (const std::exception& error) {
    return cli::report(error.what(), cli::kExitFailure);
  }
}
