#include "apps/cli/language.h"

namespace npuforge::cli {

void serve(const Arguments& arguments) {
  const LanguageArguments& language = arguments.language;
  server::Settings settings = arguments.server;
  settings.folder = arguments.model;
  settings.model = model_options(arguments);
  settings.seed = language.sampling.seed;
  settings.new_tokens = language.new_tokens.value_or(settings.new_tokens);
  settings.json = arguments.json;
  server::become_server(settings);
}

}  // namespace npuforge::cli
