// The commands for XDNA applications.
#pragma once

#include "apps/cli/syntax/shared.h"

namespace npuforge::cli::syntax {

/// The options that `app run` and `app sequence` share.
inline void add_parameter_options(CLI::App& parser, Arguments& arguments) {
  AppArguments& app = arguments.app;
  parser.add_option("--set", app.settings, "Set a run-time parameter; may be repeated")
      ->type_name("KERNEL.NAME=VALUE")
      ->allow_extra_args(false);
  parser.add_option("--type", app.types, "Override a parameter's declared type; may be repeated")
      ->type_name("KERNEL.NAME=TYPE")
      ->allow_extra_args(false);
  parser.add_option("--metadata", app.metadata, "The side JSON (default: NAME.json)");
}

inline void declare_app_run(CLI::App& app, Arguments& arguments) {
  CLI::App& run = *app.add_subcommand("run", "Run an application on the simulator or a laptop");
  set_command(run, arguments, app_run);
  run.add_option("XCLBIN", arguments.model, "NAME.xclbin")->required();
  run.add_option("INPUT", arguments.inputs,
                 "For each input: a PNG, JPEG or BMP, a .npy array, or a raw .bin");
  run.add_option("-o,--output", arguments.app.outputs,
                 "Once for each output: a .png, .jpg, .bmp, .npy or .bin to write")
      ->allow_extra_args(false);
  run.add_option("--output-dir", arguments.output_folder, "Write out0.npy, out1.npy, ... there");
  add_parameter_options(run, arguments);
  run.add_option("--sequence", arguments.app.sequence,
                 "A .seq or a transaction binary (default: NAME.seq)");
  run.add_option("--binding", arguments.app.binding,
                 "Binds the cores to host kernels (default: the xclbin's, NAME.cores, or ours)");
  run.add_option("--kernel", arguments.app.kernels, "Run the code of this NAME.FUNCTION.so")
      ->allow_extra_args(false);
  run.add_option("--calls", arguments.runs,
                 "How often (default: 1, or 2 if parameters apply one call late)")
      ->check(CLI::Range(1, 1000000));
  add_device(run, arguments,
             "auto takes a board if it can run the application, else the simulator");
  run.footer(
      examples({"app run edge_detect_720p.xclbin photo.jpg -o edges.png --set "
                "threshold_0.thresholdValue=20",
                "app run own.xclbin in.npy --binding own.cores --output-dir results --json"}));

  CLI::App& binding = *app.add_subcommand("binding", "Print the binding of cores to host kernels");
  set_command(binding, arguments, app_binding);
  binding.add_option("XCLBIN", arguments.model, "NAME.xclbin")->required();
  binding.footer(examples({"app binding edge_detect_720p.xclbin"}));
}

inline void declare_app_sequence(CLI::App& app, Arguments& arguments) {
  CLI::App& parser = *app.add_subcommand(
      "sequence", "Print a sequence with its parameters set, one hexadecimal word a line");
  set_command(parser, arguments, app_sequence);
  parser.add_option("SEQUENCE", arguments.model, "A .seq, a transaction binary, or NAME.xclbin")
      ->required();
  add_parameter_options(parser, arguments);
  parser.add_option("-o,--output", arguments.output, "Write it there instead; a .bin is binary");
  parser.footer(
      examples({"app sequence app.seq --set test_0.size=2.5",
                "app sequence edge.seq --set threshold_0.thresholdValue:uint8=200",
                "app sequence insts.bin --set tile_0_2.at_400:bfloat16=3.14 -o new.bin"}));
}

inline void declare_app(CLI::App& app, Arguments& arguments) {
  require_subcommand(app, "run, binding or sequence");
  declare_app_run(app, arguments);
  declare_app_sequence(app, arguments);
  app.footer(examples({"app run edge_detect_720p.xclbin photo.jpg -o edges.png",
                       "app sequence app.seq --set test_0.size=2.5"}));
}

}  // namespace npuforge::cli::syntax
