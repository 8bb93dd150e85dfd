// The commands for models and compiled programs.
#pragma once

#include "apps/cli/syntax/language_models.h"
#include "apps/cli/syntax/shared.h"

namespace npuforge::cli::syntax {

inline void add_input_shapes(CLI::App& parser, Arguments& arguments) {
  parser
      .add_option("--input-shape", arguments.input_shapes,
                  "What an ONNX model leaves open: input_ids=1,128 or batch=1; may be repeated")
      ->type_name("NAME=SIZES")
      ->allow_extra_args(false);
}

inline void add_labels(CLI::App& parser, Arguments& arguments) {
  parser.add_option("--labels", arguments.labels, "Class names, one on each line");
}

inline void add_image_options(CLI::App& parser, Arguments& arguments) {
  const auto add_list = [&](const char* name, std::vector<float>& values, const char* help) {
    parser.add_option(name, values, help)->delimiter(',')->allow_extra_args(false);
  };
  add_list("--mean", arguments.mean,
           "An image's pixel p becomes (p - mean) / std; one value, or R,G,B");
  add_list("--std", arguments.deviation,
           "Without both, pixels span the input type's range (float: 0 to 1)");
}

/// Returns INPUT.
inline CLI::Option& add_running_options(CLI::App& parser, Arguments& arguments) {
  add_image_options(parser, arguments);
  return *parser.add_option("INPUT", arguments.inputs,
                            "For each input: a .npy array, a raw .bin, or a PNG, JPEG or BMP");
}

inline void add_cores(CLI::App& parser, Arguments& arguments) {
  parser
      .add_option("--cores", arguments.cores, "How many of the RK3588's cores to use (default: 1)")
      ->check(CLI::Range(1, 3));
}

inline void add_calibration(CLI::App& parser, Arguments& arguments) {
  CLI::Option* calibrate =
      parser.add_option("--calibrate", arguments.calibration_folder,
                        "Quantise a float model to int8, from the sample inputs in this folder");
  parser
      .add_option("--min-cosine", arguments.min_cosine,
                  "Sensitive tensors stay float until this is reached (default: 0.99; 0: none)")
      ->needs(calibrate);
}

inline void set_model_command(CLI::App& parser, Arguments& arguments, Command command) {
  set_target_command(parser, arguments, command);
  parser
      .add_option("MODEL", arguments.model,
                  "A .tflite, .onnx or .tosa model, or a .npuf, .rknn or .nb program")
      ->required();
  add_input_shapes(parser, arguments);
  add_cores(parser, arguments);
  parser.add_option("--start-at", arguments.start_at, "Start a .nb file at this layer")
      ->type_name("LAYER");
  parser
      .add_option("--stop-at", arguments.stop_at,
                  "Stop a .nb file before this layer, and output what each layer computed")
      ->type_name("LAYER");
  parser
      .add_option("--max-loop-iterations", arguments.max_loop_iterations,
                  "Of all loops of one run together (default: 1000000)")
      ->check(CLI::Range(1, INT32_MAX));
}

inline void declare_run(CLI::App& parser, Arguments& arguments) {
  set_model_command(parser, arguments, run);
  add_running_options(parser, arguments);
  parser.add_option("--output-dir", arguments.output_folder, "Write out0.npy, out1.npy, ... there");
  add_labels(parser, arguments);
  parser.add_option("--draw", arguments.drawing,
                    "Draw the boxes or the mask over the input, to this .png, .jpg or .bmp");
  parser.add_option("--min-score", arguments.min_score,
                    "Leave out boxes that score less (default: 0.3)");
  parser.footer(examples({"run model.tflite cat.jpg --labels labels.txt",
                          "run ssd.tflite street.jpg --draw boxes.png",
                          "run model.tflite cat.jpg --mean 127.5 --std 127.5 --target a311d",
                          "run model.npuf input.npy --output-dir results",
                          "run vendor.nb cat.jpg --stop-at 64 --output-dir layers"}));
}

inline void declare_compile(CLI::App& parser, Arguments& arguments) {
  set_model_command(parser, arguments, compile);
  parser.add_option("-o,--output", arguments.output, "The .npuf file to write");
  parser.add_flag("--strict", arguments.strict, "Fail if any operator falls back to the CPU");
  parser.add_option("--dump", arguments.dump_folder, "Write every device buffer into this folder");
  add_calibration(parser, arguments);
  parser.get_option("--calibrate")->excludes("--start-at", "--stop-at");
  add_image_options(parser, arguments);
  parser.footer(
      examples({"compile model.tflite --target a311d -o model.npuf",
                "compile model.tflite --target a311d --json",
                "compile model.onnx --target rk3588 --calibrate pictures -o model.npuf"}));
}

inline void declare_compare(CLI::App& parser, Arguments& arguments) {
  set_target_command(parser, arguments, compare);
  parser.add_option("MODEL", arguments.model, "A model that is not compiled yet")->required();
  add_input_shapes(parser, arguments);
  add_cores(parser, arguments);
  add_calibration(parser, arguments);
  add_running_options(parser, arguments)
      .description("Arrays or images as for run, or folders of them; several inputs take one each");
  parser.add_option("--html", arguments.html, "Also write the report as one page");
  add_labels(parser, arguments);
  parser.add_option("--tolerance", arguments.tolerance,
                    "A layer is wrong if its own error is above so many steps (default: 1, "
                    "and 2 for per-channel weights on a Vivante NPU)");
  parser
      .add_option("--reference", arguments.reference,
                  "cpu gives the reference's bytes far sooner, for large folders")
      ->check(CLI::IsMember({"reference", "cpu"}));
  parser.add_flag("--strict", arguments.strict,
                  "Fail if a layer is wrong or a file had to be skipped");
  parser.footer(
      examples({"compare model.tflite cat.jpg --target a311d --html report.html",
                "compare model.tflite photos/ --target a311d --reference cpu --labels labels.txt",
                "compare model.onnx photos/ --target rk3588 --calibrate photos/ --cores 3",
                "compare model.tflite input.npy --target a311d --strict --json"}));
}

inline void declare_convert(CLI::App& parser, Arguments& arguments) {
  set_target_command(parser, arguments, convert);
  parser
      .add_option("MODEL", arguments.model,
                  "A .tflite or .onnx model, or a .tosa file from 0.80 on")
      ->required();
  parser.add_option("-o,--output", arguments.output, "The .tosa file to write")->required();
  add_input_shapes(parser, arguments);
  parser.footer(examples({"convert model.tflite -o model.tosa", "convert model.onnx -o model.tosa",
                          "convert old.tosa -o new.tosa"}));
}

inline void declare_bench(CLI::App& parser, Arguments& arguments) {
  set_model_command(parser, arguments, bench);
  add_running_options(parser, arguments);
  parser
      .add_option("--runs", arguments.runs,
                  "How often (default: for about a second; a pack 3 times)")
      ->check(CLI::Range(1, 1000000));
  parser.add_flag("--layers", arguments.layers, "Also time each operator of a model");
  parser.option_defaults()->group("Options if MODEL is the folder of a pack");
  parser.add_option("--prompt-tokens", arguments.language.prompt_tokens, "Default: 128")
      ->check(CLI::Range(1, INT32_MAX));
  add_new_tokens(parser, arguments, "Default: 64");
  add_pack_running_options(parser, arguments);
  parser.footer(examples({"bench model.tflite --threads 1", "bench model.npuf cat.jpg --runs 100",
                          "bench packs/SmolLM2 --prompt-tokens 512 --new-tokens 128"}));
}

inline void declare_inspect(CLI::App& parser, Arguments& arguments) {
  set_model_command(parser, arguments, inspect);
  parser.footer(examples({"inspect model.tflite", "inspect model.rknn --json",
                          "inspect packs/SmolLM2", "inspect app.xclbin"}));
}

inline void declare_disasm(CLI::App& parser, Arguments& arguments) {
  set_model_command(parser, arguments, disasm);
  parser.add_option("--diff", arguments.other_model,
                    "Show only how this second program's commands differ");
  parser.footer(examples({"disasm model.tflite --target a311d",
                          "disasm model.rknn --diff other.rknn", "disasm app.seq"}));
}

}  // namespace npuforge::cli::syntax
