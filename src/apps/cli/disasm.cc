#include <fmt/core.h>

#include "apps/cli/commands.h"
#include "apps/cli/loading.h"
#include "apps/cli/nb_files.h"
#include "apps/cli/report.h"
#include "base/error.h"
#include "npuforge/nb.h"
#include "npuforge/xdna_files.h"

namespace npuforge::cli {
namespace {

StreamDiff compare_with_other(const Program& program, const Arguments& arguments) {
  Arguments other_arguments = arguments;
  other_arguments.model = arguments.other_model;
  const Program other = load_program(other_arguments);
  return base::within(fmt::format("{} and {}", arguments.model, arguments.other_model),
                      [&] { return program.diff(other); });
}

void print_diff(const StreamDiff& diff, const std::string& target, bool as_json) {
  if (!as_json) {
    fmt::print("{}", diff.text());
    return;
  }
  Json differences = Json::array();
  for (const Difference& difference : diff.differences) {
    differences.push_back({{"task", difference.task},
                           {"layer", difference.layer},
                           {"field", difference.field},
                           {"first", difference.first},
                           {"second", difference.second},
                           {"is_address", difference.is_address}});
  }
  print_json({{"target", target},
              {"address_differences", diff.address_differences()},
              {"other_differences", diff.other_differences()},
              {"differences", differences}});
}

}  // namespace

void disasm(const Arguments& arguments) {
  if (is_xdna_file(arguments.model)) return xdna_disasm(arguments);
  if (!chooses_layers(arguments) && arguments.other_model.empty() && NbFile::is_nb(arguments.model))
    return disasm_nb(arguments);
  const Program program = load_program(arguments);
  if (!arguments.other_model.empty()) {
    print_diff(compare_with_other(program, arguments), program.target(), arguments.json);
  } else if (arguments.json) {
    print_json({{"target", program.target()}, {"text", program.disassemble()}});
  } else {
    fmt::print("{}", program.disassemble());
  }
}

}  // namespace npuforge::cli
