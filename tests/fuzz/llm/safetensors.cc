// The container and config.json, then the plan; a checkpoint is converted, and a pack is run.
//
// The parts of an input: letters that choose the way, config.json, the header, the weights.
#include <cstring>

#include "fuzz/fuzzing.h"
#include "fuzz/llm/inputs.h"
#include "llm/model/checks.h"
#include "llm/model/model.h"
#include "llm/pack/pack.h"
#include "npuforge/pack.h"

namespace npuforge::fuzz {
namespace {

/// The header as it is, and so with any fault.
std::string with_length(std::string_view header, std::string_view payload) {
  const uint64_t length = header.size();
  std::string file(sizeof length, '\0');
  std::memcpy(file.data(), &length, sizeof length);
  return file.append(header).append(payload);
}

void run(const llm::Pack& pack, bool precise) {
  llm::Model model(pack, {.threads = 1, .precise = precise});
  const int32_t tokens[] = {0, static_cast<int32_t>(model.vocabulary() - 1), 0};
  model.feed(tokens);
  model.rewind(2);
  model.feed(std::span(tokens).first(1));
}

}  // namespace

void try_input(const base::SharedBytes& input) {
  std::string_view rest = base::text_of(input.view());
  const std::string_view letters = take_part(rest);
  const auto asks = [&](char letter) { return letters.find(letter) != std::string_view::npos; };
  const Folder folder("model");
  folder.write("config.json", take_part(rest));
  if (asks('i')) folder.write("model.safetensors.index.json", take_part(rest));

  const bool is_pack = asks('p');
  const char* name = is_pack ? "model.q4nx" : "model.safetensors";
  if (asks('w')) {
    folder.write(name, rest);
  } else {
    const std::string_view header = take_part(rest);
    folder.write(name, asks('h') ? with_length(header, rest) : lay_out(header, rest));
  }

  const PackPlan plan = plan_pack(folder.path());
  if (!is_pack && plan.usable) {
    const Folder pack("pack");
    convert_pack(folder.path(), pack.path(),
                 {.type = asks('0')   ? "q4_0"
                          : asks('8') ? "q8"
                                      : "",
                  .threads = 1});
  }
  if (!plan.runnable) return;
  const llm::Pack pack(folder.path());
  if (asks('c')) {
    llm::check_pack(pack, 1);
  } else {
    run(pack, asks('f'));
  }
}

}  // namespace npuforge::fuzz
