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
                          "chat packs/SmolLM2", "compare --help"}));
    add_run();
    add_compile();
    add_compare();
    add_convert();
    add_bench();
    add_model_command("inspect", "Show what a model, a program or a pack holds", inspect)
        .footer(examples({"inspect model.tflite", "inspect model.rknn --json",
                          "inspect packs/SmolLM2", "inspect app.xclbin"}));
    add_model_command("disasm", "Show a program's steps and NPU commands by field name", disasm)
        .footer(examples({"disasm model.tflite --target a311d",
                          "disasm model.rknn --diff other.rknn", "disasm app.seq"}))
        ->add_option("--diff", arguments_.other_model,
                     "Show only how this second program's commands differ");
    add_command("doctor", "Say which NPU, driver and permission is present or missing", doctor)
        .footer(examples({"doctor", "doctor --json"}));
    add_on_demand("selftest", "Hold a board against the simulator, and write a report to send us",
                  &CommandLine::declare_selftest);
    add_on_demand("app", "Run an AMD XDNA application, or patch its sequence",
                  &CommandLine::declare_app);
    add_on_demand("pack", "Describe, make or test a language-model pack",
                  &CommandLine::declare_pack);
    add_on_demand("generate", "Print a language model's reply to a prompt",
                  &CommandLine::declare_generate);
    add_on_demand("chat", "Talk with a language model, one message on each line of stdin",
                  &CommandLine::declare_chat);
    add_on_demand("serve", "Serve a language model over HTTP, as OpenAI and Ollama do",
                  &CommandLine::declare_serve);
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
    parser.add_option("--draw", arguments_.drawing,
                      "Draw the boxes or the mask over the input, to this .png, .jpg or .bmp");
    parser.add_option("--min-score", arguments_.min_score,
                      "Leave out boxes that score less (default: 0.3)");
    parser.footer(examples({"run model.tflite cat.jpg --labels labels.txt",
                            "run ssd.tflite street.jpg --draw boxes.png",
                            "run model.tflite cat.jpg --mean 127.5 --std 127.5 --target a311d",
                            "run model.npuf input.npy --output-dir results",
                            "run vendor.nb cat.jpg --stop-at 64 --output-dir layers"}));
  }

  void add_compile() {
    CLI::App& parser =
        add_model_command("compile", "Compile a model and say where each operator went", compile);
    parser.add_option("-o,--output", arguments_.output, "The .npuf file to write");
    parser.add_flag("--strict", arguments_.strict, "Fail if any operator falls back to the CPU");
    parser.add_option("--dump", arguments_.dump_folder,
                      "Write every device buffer into this folder");
    CLI::Option* calibrate =
        parser.add_option("--calibrate", arguments_.calibration_folder,
                          "Quantise a float model to int8, from the sample inputs in this folder");
    parser
        .add_option("--min-cosine", arguments_.min_cosine,
                    "Sensitive tensors stay float until this is reached (default: 0.99; 0: none)")
        ->needs(calibrate);
    add_image_options(parser);
    parser.footer(
        examples({"compile model.tflite --target a311d -o model.npuf",
                  "compile model.tflite --target a311d --json",
                  "compile model.onnx --target rk3588 --calibrate pictures -o model.npuf"}));
  }

  void add_compare() {
    CLI::App& parser = add_command(
        "compare", "Compare a target with the reference, and find the first wrong layer", compare);
    parser.add_option("MODEL", arguments_.model, "A model that is not compiled yet")->required();
    add_input_shapes(parser);
    add_running_options(parser).description(
        "Arrays or images as for run, or folders of them; several inputs take one each");
    parser.add_option("--html", arguments_.html, "Also write the report as one page");
    add_labels(parser);
    parser.add_option("--tolerance", arguments_.tolerance,
                      "A layer is wrong if its own error is above so many steps (default: 1, "
                      "which allows 2 for per-channel weights on a Vivante NPU)");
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
    parser
        .add_option("MODEL", arguments_.model,
                    "A .tflite or .onnx model, or a .tosa file from 0.80 on")
        ->required();
    parser.add_option("-o,--output", arguments_.output, "The .tosa file to write")->required();
    add_input_shapes(parser);
    parser.footer(examples({"convert model.tflite -o model.tosa",
                            "convert model.onnx -o model.tosa", "convert old.tosa -o new.tosa"}));
  }

  void add_bench() {
    CLI::App& parser =
        add_model_command("bench", "Time a model, on random inputs unless some are given", bench);
    add_running_options(parser);
    parser
        .add_option("--runs", arguments_.runs,
                    "How often (default: for about a second; a pack 3 times)")
        ->check(CLI::Range(1, 1000000));
    parser.add_flag("--layers", arguments_.layers, "Also time each operator of a model");
    parser.option_defaults()->group("Options if MODEL is the folder of a pack");
    parser.add_option("--prompt-tokens", arguments_.language.prompt_tokens, "Default: 128")
        ->check(CLI::Range(1, INT32_MAX));
    add_new_tokens(parser, "Default: 64");
    add_pack_running_options(parser);
    parser.footer(examples({"bench model.tflite --threads 1", "bench model.npuf cat.jpg --runs 100",
                            "bench packs/SmolLM2 --prompt-tokens 512 --new-tokens 128"}));
  }

  /// Declaring options is much of the program's start-up, so this waits for the command's name.
  void add_on_demand(const char* name, const char* summary,
                     void (CommandLine::*declare)(CLI::App&)) {
    CLI::App* parser = app_.add_subcommand(name, summary);
    parser->preparse_callback([=, this](size_t) { (this->*declare)(*parser); });
  }

  void declare_app(CLI::App& app) {
    app.require_subcommand(0, 1);
    app.callback([&app] {
      if (app.get_subcommands().empty()) throw CLI::RequiredError("run, binding or sequence");
    });
    declare_app_run(app);
    declare_app_sequence(app);
    app.footer(examples({"app run edge_detect_720p.xclbin photo.jpg -o edges.png",
                         "app sequence app.seq --set test_0.size=2.5"}));
  }

  void declare_app_sequence(CLI::App& app) {
    CLI::App& parser = *app.add_subcommand(
        "sequence", "Print a sequence with its parameters set, one hexadecimal word a line");
    set_command(parser, app_sequence);
    parser.add_option("SEQUENCE", arguments_.model, "A .seq, a transaction binary, or NAME.xclbin")
        ->required();
    add_parameter_options(parser);
    parser.add_option("-o,--output", arguments_.output, "Write it there instead; a .bin is binary");
    parser.footer(
        examples({"app sequence app.seq --set test_0.size=2.5",
                  "app sequence edge.seq --set threshold_0.thresholdValue:uint8=200",
                  "app sequence insts.bin --set tile_0_2.at_400:bfloat16=3.14 -o new.bin"}));
  }

  /// The options that `app run` and `app sequence` share.
  void add_parameter_options(CLI::App& parser) {
    AppArguments& app = arguments_.app;
    parser.add_option("--set", app.settings, "Set a run-time parameter; may be repeated")
        ->type_name("KERNEL.NAME=VALUE")
        ->allow_extra_args(false);
    parser.add_option("--type", app.types, "Override a parameter's declared type; may be repeated")
        ->type_name("KERNEL.NAME=TYPE")
        ->allow_extra_args(false);
    parser.add_option("--metadata", app.metadata, "The side JSON (default: NAME.json)");
  }

  void declare_app_run(CLI::App& app) {
    CLI::App& run = *app.add_subcommand("run", "Run an application on the simulator or a laptop");
    set_command(run, app_run);
    run.add_option("XCLBIN", arguments_.model, "NAME.xclbin")->required();
    run.add_option("INPUT", arguments_.inputs,
                   "For each input: a PNG, JPEG or BMP, a .npy array, or a raw .bin");
    run.add_option("-o,--output", arguments_.app.outputs,
                   "Once for each output: a .png, .jpg, .bmp, .npy or .bin to write")
        ->allow_extra_args(false);
    run.add_option("--output-dir", arguments_.output_folder, "Write out0.npy, out1.npy, ... there");
    add_parameter_options(run);
    run.add_option("--sequence", arguments_.app.sequence,
                   "A .seq or a transaction binary (default: NAME.seq)");
    run.add_option("--binding", arguments_.app.binding,
                   "Binds the cores to host kernels (default: the xclbin's, NAME.cores, or ours)");
    run.add_option("--kernel", arguments_.app.kernels, "Run the code of this NAME.FUNCTION.so")
        ->allow_extra_args(false);
    run.add_option("--calls", arguments_.runs,
                   "How often (default: 1, or 2 if parameters apply one call late)")
        ->check(CLI::Range(1, 1000000));
    run.add_option("--device", arguments_.device,
                   "auto takes a board if it can run the application, else the simulator")
        ->check(CLI::IsMember({"auto", "sim", "board"}));
    run.footer(
        examples({"app run edge_detect_720p.xclbin photo.jpg -o edges.png --set "
                  "threshold_0.thresholdValue=20",
                  "app run own.xclbin in.npy --binding own.cores --output-dir results --json"}));

    CLI::App& binding =
        *app.add_subcommand("binding", "Print the binding of cores to host kernels");
    set_command(binding, app_binding);
    binding.add_option("XCLBIN", arguments_.model, "NAME.xclbin")->required();
    binding.footer(examples({"app binding edge_detect_720p.xclbin"}));
  }

  void declare_selftest(CLI::App& parser) {
    set_command(parser, selftest);
    parser.add_option("--target", arguments_.target,
                      "An NPU target, or phoenix for XDNA (default: this machine's board)");
    parser
        .add_option("--device", arguments_.device,
                    "sim runs the simulator against itself; the others need a board")
        ->check(CLI::IsMember({"auto", "sim", "board"}));
    parser.add_option("-o,--output", arguments_.output,
                      "The report to write (default: selftest-TARGET.json)");
    parser.footer(examples(
        {"selftest", "selftest -o report.json --json", "selftest --target a311d --device sim"}));
  }

  void declare_pack(CLI::App& pack) {
    pack.require_subcommand(0, 1);
    pack.callback([&pack] {
      if (pack.get_subcommands().empty()) throw CLI::RequiredError("plan, convert or check");
    });
    pack.footer(examples({"pack convert SmolLM2-135M-Instruct -o packs/SmolLM2",
                          "pack plan packs/SmolLM2", "pack check packs/SmolLM2"}));

    CLI::App& plan = *pack.add_subcommand(
        "plan", "Say what each tensor is and whether the model can run, from headers alone");
    set_command(plan, [](const Arguments& arguments) { pack_plan(pack_arguments(arguments)); });
    plan.add_option("MODEL", arguments_.model, "A folder, or a .q4nx, .safetensors or .gguf file")
        ->required();
    plan.add_flag("--tensors", arguments_.pack.list_tensors, "List every tensor");
    plan.footer(examples({"pack plan packs/SmolLM2", "pack plan model.gguf --tensors",
                          "pack plan Qwen3-4B-NPU2 --json"}));

    CLI::App& convert =
        *pack.add_subcommand("convert", "Make a pack of Hugging Face safetensors or a GGUF file");
    set_command(convert,
                [](const Arguments& arguments) { pack_convert(pack_arguments(arguments)); });
    convert.add_option("SOURCE", arguments_.model, "A model's folder, or a .gguf file")->required();
    convert.add_option("-o,--output", arguments_.pack.output, "The folder to make")->required();
    convert
        .add_option("--type", arguments_.pack.type,
                    "Default: q4_1, but a GGUF tensor of one of these types keeps it")
        ->check(CLI::IsMember({"q4_0", "q4_1", "q8"}));
    add_threads(convert);
    convert.footer(examples({"pack convert SmolLM2-135M-Instruct -o packs/SmolLM2 --type q8",
                             "pack convert model.gguf -o packs/model"}));

    CLI::App& check =
        *pack.add_subcommand("check", "Test a pack's weights, and the fast path against --precise");
    set_pack_command(check, pack_check);
    check.add_option("--target", arguments_.target, "The checks run on the processor")
        ->check(CLI::IsMember({"cpu"}));
    check.footer(examples({"pack check packs/SmolLM2", "pack check packs/SmolLM2 --json"}));
  }

  void declare_generate(CLI::App& parser) {
    set_language_command(parser, generate);
    LanguageArguments& language = arguments_.language;
    CLI::Option* prompt =
        parser.add_option("--prompt", language.prompt,
                          "The user's message; without a chat template, a text to continue");
    CLI::Option* file =
        parser
            .add_option("--prompt-file", language.prompt_file, "The same, from a UTF-8 file or -")
            ->excludes(prompt);
    CLI::Option* tokens =
        parser.add_option("--tokens", language.tokens, "Token ids to continue, such as 1,2,3")
            ->excludes(prompt, file);
    CLI::Option* raw = parser.add_flag("--raw", language.raw, "Leave out the chat template");
    add_system(parser).excludes(raw, tokens);
    add_new_tokens(parser, "The most tokens to generate (default: 256)");
    parser.add_flag("--ignore-end", language.ignore_end, "Go on past the model's end tokens");
    parser.add_option("--logits", language.logits,
                      "Write a .npy array with one float32 row for each token of the prompt");
    add_pack_running_options(parser);
    add_sampling_options(parser);
    parser.footer(
        examples({"generate packs/SmolLM2 --prompt 'What is the capital of France?'",
                  "generate packs/SmolLM2 --raw --prompt 'Once upon' --temperature 0.8 --seed 7",
                  "generate packs/SmolLM2 --tokens 1,2,3 --logits logits.npy --precise --json"}));
  }

  void declare_chat(CLI::App& parser) {
    set_language_command(parser, chat);
    add_system(parser);
    add_new_tokens(parser, "The most tokens of each reply (default: no limit)");
    add_pack_running_options(parser);
    add_sampling_options(parser);
    parser.footer(examples(
        {"chat packs/SmolLM2", "chat packs/SmolLM2 --system 'Be brief.' --temperature 0.7"}));
  }

  void declare_serve(CLI::App& parser) {
    set_language_command(parser, serve);
    server::Settings& settings = arguments_.server;
    const CLI::Validator not_empty(
        [](const std::string& value) { return value.empty() ? "it must not be empty" : ""; }, "");
    parser.add_option("--host", settings.host, "The address to listen on")
        ->capture_default_str()
        ->check(not_empty);
    parser.add_option("--port", settings.port, "0 takes any that is free")
        ->capture_default_str()
        ->check(CLI::Range(0, 65535));
    parser.add_option("--name", settings.name, "The model's name (default: the folder's)");
    parser.add_option("--api-key", settings.api_key, "Demand `Authorization: Bearer KEY`")
        ->envname("NPUFORGE_API_KEY")
        ->check(not_empty);
    parser.add_option("--allow-origin", settings.allowed_origin,
                      "Let web pages of this origin, or of any with *, read the answers");
    parser.add_option("--queue", settings.queue, "So many requests may wait; more get 503")
        ->capture_default_str()
        ->check(CLI::Range(0, 1024));
    parser.add_option("--body-limit", settings.body_limit, "In bytes; a larger request gets 413")
        ->capture_default_str()
        ->check(CLI::Range(1, INT32_MAX));
    add_new_tokens(parser, "The most tokens of any reply (default: no limit)");
    parser.add_option("--seed", arguments_.language.sampling.seed,
                      "For requests without one (default: 0); -1 draws a new one each time");
    add_pack_running_options(parser);
    parser.footer(
        "Routes:\n"
        "  POST /v1/chat/completions, /v1/completions, /api/chat, /api/generate, /api/show\n"
        "  GET  /v1/models, /api/tags, /api/ps, /api/version\n\n" +
        examples({"serve packs/SmolLM2", "serve packs/SmolLM2 --port 11434 --context 4096"}));
  }

  static PackArguments pack_arguments(const Arguments& arguments) {
    PackArguments pack = arguments.pack;
    pack.path = arguments.model;
    pack.json = arguments.json;
    pack.threads = arguments.threads;
    return pack;
  }

  void set_pack_command(CLI::App& parser, Command command) {
    set_command(parser, command);
    parser.add_option("PACK", arguments_.model, "The folder of a pack")->required();
    add_threads(parser);
  }

  void set_language_command(CLI::App& parser, Command command) {
    set_pack_command(parser, command);
    parser
        .add_option("--target", arguments_.target, "What multiplies by the weights (default: cpu)")
        ->check(CLI::IsMember({"cpu", "rk3588"}));
    add_device(parser);
  }

  void add_device(CLI::App& parser) {
    parser
        .add_option("--device", arguments_.device,
                    "auto takes a board if there is one, else the simulator")
        ->check(CLI::IsMember({"auto", "sim", "board"}));
  }

  void add_pack_running_options(CLI::App& parser) {
    parser
        .add_option("--context", arguments_.language.context,
                    "The most tokens of a prompt and its reply (default: the model's)")
        ->check(CLI::Range(1, INT32_MAX));
    parser.add_flag("--precise", arguments_.language.precise, "Compute in plain float32, slowly");
  }

  CLI::Option& add_system(CLI::App& parser) {
    return *parser.add_option("--system", arguments_.language.system, "The system message");
  }

  void add_new_tokens(CLI::App& parser, const char* help) {
    parser.add_option("--new-tokens", arguments_.language.new_tokens, help)
        ->check(CLI::Range(0, INT32_MAX));
  }

  void add_sampling_options(CLI::App& parser) {
    Sampling& sampling = arguments_.language.sampling;
    parser.option_defaults()->group("Sampling");
    parser.add_option("--temperature", sampling.temperature,
                      "Default: 0, which takes the likeliest token");
    parser.add_option("--top-k", sampling.top_k, "Keep so many of the likeliest tokens");
    parser.add_option("--top-p", sampling.top_p,
                      "Keep the fewest whose probabilities add up to this");
    parser.add_option("--min-p", sampling.min_p, "Drop those below this share of the likeliest");
    parser.add_option("--repetition-penalty", sampling.repetition_penalty,
                      "Above 1, makes tokens that have occurred less likely");
    parser.add_option("--seed", sampling.seed, "Default: 0; -1 draws a new one");
    parser.add_option("--stop", arguments_.language.stop, "End before this text; may be repeated")
        ->allow_extra_args(false);
  }

  void set_command(CLI::App& parser, Command command) {
    parser.callback([this, command] { command_ = command; });
    parser.add_flag("--json", arguments_.json, "Print the result as JSON");
  }

  void add_threads(CLI::App& parser) {
    parser.add_option("--threads", arguments_.threads, "Default: one for each processor, up to 8")
        ->check(CLI::Range(1, 256));
  }

  CLI::App& add_command(const char* name, const char* summary, Command command) {
    CLI::App& parser = *app_.add_subcommand(name, summary);
    set_command(parser, command);
    std::string names;
    for (const std::string& target : targets()) names += (names.empty() ? "" : "|") + target;
    parser
        .add_option("--target", arguments_.target, "Default: the chip of a compiled file, else cpu")
        ->type_name(names);
    add_device(parser);
    add_threads(parser);
    return parser;
  }

  CLI::App& add_model_command(const char* name, const char* summary, Command command) {
    CLI::App& parser = add_command(name, summary, command);
    parser
        .add_option("MODEL", arguments_.model,
                    "A .tflite, .onnx or .tosa model, or a .npuf, .rknn or .nb program")
        ->required();
    add_input_shapes(parser);
    parser
        .add_option("--cores", arguments_.cores,
                    "How many of the RK3588's cores to use (default: 1)")
        ->check(CLI::Range(1, 3));
    parser.add_option("--start-at", arguments_.start_at, "Start a .nb file at this layer")
        ->type_name("LAYER");
    parser
        .add_option("--stop-at", arguments_.stop_at,
                    "Stop a .nb file before this layer, and output what each layer computed")
        ->type_name("LAYER");
    parser
        .add_option("--max-loop-iterations", arguments_.max_loop_iterations,
                    "Of all loops of one run together (default: 1000000)")
        ->check(CLI::Range(1, INT32_MAX));
    return parser;
  }

  void add_input_shapes(CLI::App& parser) {
    parser
        .add_option("--input-shape", arguments_.input_shapes,
                    "What an ONNX model leaves open: input_ids=1,128 or batch=1; may be repeated")
        ->type_name("NAME=SIZES")
        ->allow_extra_args(false);
  }

  void add_labels(CLI::App& parser) {
    parser.add_option("--labels", arguments_.labels, "Class names, one on each line");
  }

  /// Returns INPUT.
  CLI::Option& add_running_options(CLI::App& parser) {
    add_image_options(parser);
    return *parser.add_option("INPUT", arguments_.inputs,
                              "For each input: a .npy array, a raw .bin, or a PNG, JPEG or BMP");
  }

  void add_image_options(CLI::App& parser) {
    const auto add_list = [&](const char* name, std::vector<float>& values, const char* help) {
      parser.add_option(name, values, help)->delimiter(',')->allow_extra_args(false);
    };
    add_list("--mean", arguments_.mean,
             "An image's pixel p becomes (p - mean) / std; one value, or R,G,B");
    add_list("--std", arguments_.deviation,
             "Without both, pixels span the input type's range (float: 0 to 1)");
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
