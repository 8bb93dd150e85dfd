// The commands for language models.
#pragma once

#include "apps/cli/syntax/shared.h"

namespace npuforge::cli::syntax {

inline void set_pack_command(CLI::App& parser, Arguments& arguments, Command command) {
  set_command(parser, arguments, command);
  parser.add_option("PACK", arguments.model, "The folder of a pack")->required();
  add_threads(parser, arguments);
}

inline void set_language_command(CLI::App& parser, Arguments& arguments, Command command) {
  set_pack_command(parser, arguments, command);
  parser.add_option("--target", arguments.target, "What multiplies by the weights (default: cpu)")
      ->check(CLI::IsMember({"cpu", "rk3588"}));
  add_device(parser, arguments);
}

inline void add_pack_running_options(CLI::App& parser, Arguments& arguments) {
  parser
      .add_option("--context", arguments.language.context,
                  "The most tokens of a prompt and its reply (default: the model's)")
      ->check(CLI::Range(1, INT32_MAX));
  parser.add_flag("--precise", arguments.language.precise, "Compute in plain float32, slowly");
}

inline CLI::Option& add_system(CLI::App& parser, Arguments& arguments) {
  return *parser.add_option("--system", arguments.language.system, "The system message");
}

inline void add_new_tokens(CLI::App& parser, Arguments& arguments, const char* help) {
  parser.add_option("--new-tokens", arguments.language.new_tokens, help)
      ->check(CLI::Range(0, INT32_MAX));
}

inline void add_sampling_options(CLI::App& parser, Arguments& arguments) {
  Sampling& sampling = arguments.language.sampling;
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
  parser.add_option("--stop", arguments.language.stop, "End before this text; may be repeated")
      ->allow_extra_args(false);
}

inline void declare_pack(CLI::App& pack, Arguments& arguments) {
  require_subcommand(pack, "plan, convert or check");
  pack.footer(examples({"pack convert SmolLM2-135M-Instruct -o packs/SmolLM2",
                        "pack plan packs/SmolLM2", "pack check packs/SmolLM2"}));

  CLI::App& plan = *pack.add_subcommand(
      "plan", "Say what each tensor is and whether the model can run, from headers alone");
  set_command(plan, arguments, pack_plan);
  plan.add_option("MODEL", arguments.model, "A folder, or a .q4nx, .safetensors or .gguf file")
      ->required();
  plan.add_flag("--tensors", arguments.pack.list_tensors, "List every tensor");
  plan.footer(examples({"pack plan packs/SmolLM2", "pack plan model.gguf --tensors",
                        "pack plan Qwen3-4B-NPU2 --json"}));

  CLI::App& convert =
      *pack.add_subcommand("convert", "Make a pack of Hugging Face safetensors or a GGUF file");
  set_command(convert, arguments, pack_convert);
  convert.add_option("SOURCE", arguments.model, "A model's folder, or a .gguf file")->required();
  convert.add_option("-o,--output", arguments.output, "The folder to make")->required();
  convert
      .add_option("--type", arguments.pack.type,
                  "Default: q4_1, but a GGUF tensor of one of these types keeps it")
      ->check(CLI::IsMember({"q4_0", "q4_1", "q8"}));
  add_threads(convert, arguments);
  convert.footer(examples({"pack convert SmolLM2-135M-Instruct -o packs/SmolLM2 --type q8",
                           "pack convert model.gguf -o packs/model"}));

  CLI::App& check =
      *pack.add_subcommand("check", "Test a pack's weights, and the fast path against --precise");
  set_pack_command(check, arguments, pack_check);
  check.add_option("--target", arguments.target, "The checks run on the processor")
      ->check(CLI::IsMember({"cpu"}));
  check.footer(examples({"pack check packs/SmolLM2", "pack check packs/SmolLM2 --json"}));
}

inline void declare_generate(CLI::App& parser, Arguments& arguments) {
  set_language_command(parser, arguments, generate);
  LanguageArguments& language = arguments.language;
  CLI::Option* prompt =
      parser.add_option("--prompt", language.prompt,
                        "The user's message; without a chat template, a text to continue");
  CLI::Option* file =
      parser.add_option("--prompt-file", language.prompt_file, "The same, from a UTF-8 file or -")
          ->excludes(prompt);
  CLI::Option* tokens =
      parser.add_option("--tokens", language.tokens, "Token ids to continue, such as 1,2,3")
          ->excludes(prompt, file);
  CLI::Option* raw = parser.add_flag("--raw", language.raw, "Leave out the chat template");
  add_system(parser, arguments).excludes(raw, tokens);
  add_new_tokens(parser, arguments, "The most tokens to generate (default: 256)");
  parser.add_flag("--ignore-end", language.ignore_end, "Go on past the model's end tokens");
  parser.add_option("--logits", language.logits,
                    "Write a .npy array with one float32 row for each token of the prompt");
  add_pack_running_options(parser, arguments);
  add_sampling_options(parser, arguments);
  parser.footer(
      examples({"generate packs/SmolLM2 --prompt 'What is the capital of France?'",
                "generate packs/SmolLM2 --raw --prompt 'Once upon' --temperature 0.8 --seed 7",
                "generate packs/SmolLM2 --tokens 1,2,3 --logits logits.npy --precise --json"}));
}

inline void declare_chat(CLI::App& parser, Arguments& arguments) {
  set_language_command(parser, arguments, chat);
  add_system(parser, arguments);
  add_new_tokens(parser, arguments, "The most tokens of each reply (default: no limit)");
  add_pack_running_options(parser, arguments);
  add_sampling_options(parser, arguments);
  parser.footer(examples(
      {"chat packs/SmolLM2", "chat packs/SmolLM2 --system 'Be brief.' --temperature 0.7"}));
}

inline void declare_serve(CLI::App& parser, Arguments& arguments) {
  set_language_command(parser, arguments, serve);
  server::Settings& settings = arguments.server;
  parser.add_option("--host", settings.host, "The address to listen on")->capture_default_str();
  parser.add_option("--port", settings.port, "0 takes any that is free")
      ->capture_default_str()
      ->check(CLI::Range(0, 65535));
  parser.add_option("--name", settings.name, "The model's name (default: the folder's)");
  parser.add_option("--api-key", settings.api_key, "Demand `Authorization: Bearer KEY`")
      ->envname("NPUFORGE_API_KEY");
  parser.add_option("--allow-origin", settings.allowed_origin,
                    "Let web pages of this origin, or of any with *, read the answers");
  parser.add_option("--queue", settings.queue, "So many requests may wait; more get 503")
      ->capture_default_str()
      ->check(CLI::Range(0, 1024));
  parser.add_option("--body-limit", settings.body_limit, "In bytes; a larger request gets 413")
      ->capture_default_str()
      ->check(CLI::Range(1, INT32_MAX));
  add_new_tokens(parser, arguments, "The most tokens of any reply (default: no limit)");
  parser.add_option("--seed", arguments.language.sampling.seed,
                    "For requests without one (default: 0); -1 draws a new one each time");
  add_pack_running_options(parser, arguments);
  parser.footer(
      "Routes:\n"
      "  POST /v1/chat/completions, /v1/completions, /api/chat, /api/generate, /api/show\n"
      "  GET  /v1/models, /api/tags, /api/ps, /api/version\n\n" +
      examples({"serve packs/SmolLM2", "serve packs/SmolLM2 --port 11434 --context 4096"}));
}

}  // namespace npuforge::cli::syntax
