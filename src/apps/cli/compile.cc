#include <fmt/core.h>

#include <algorithm>

#include "apps/cli/calibration.h"
#include "apps/cli/commands.h"
#include "apps/cli/loading.h"
#include "apps/cli/nb_files.h"
#include "apps/cli/report.h"
#include "base/error.h"
#include "npuforge/nb.h"
#include "npuforge/rknn.h"

namespace npuforge::cli {
namespace {

std::vector<OperatorInfo> fallbacks(const Program& program) {
  std::vector<OperatorInfo> operators = program.operators();
  std::erase_if(operators, [](const OperatorInfo& op) { return op.reason.empty(); });
  return operators;
}

[[noreturn]] void refuse(const Arguments& arguments, const std::vector<OperatorInfo>& operators) {
  const OperatorInfo& first = operators.front();
  base::fail("{}: --strict allows no CPU fallback, but there {}, first {} '{}': {}",
             arguments.model,
             operators.size() == 1 ? "is 1" : fmt::format("are {}", operators.size()), first.type,
             first.name, first.reason);
}

void print(const Program& program, const std::optional<Calibration>& calibration,
           const Arguments& arguments) {
  if (arguments.json) {
    Json json = to_json(program);
    if (calibration) json["calibration"] = Json::parse(npuforge::to_json(*calibration));
    print_json(json);
  } else {
    print_program(program);
    if (calibration) print_calibration(*calibration);
  }
}

Program make_program(const Arguments& arguments, std::optional<Calibration>& calibration) {
  if (!arguments.calibration_folder) {
    const bool is_vendors = RknnFile::is_rknn(arguments.model) || NbFile::is_nb(arguments.model);
    return is_vendors || chooses_layers(arguments) ? load_program(arguments)
                                                   : compile_model(arguments);
  }
  calibration = calibrate_model(arguments);
  return calibration->model.compile(compile_options(arguments));
}

}  // namespace

void compile(const Arguments& arguments) {
  if (is_same_file(arguments.model, arguments.output))
    base::reject("{}: -o would overwrite the model; name a .npuf file", arguments.output);
  std::optional<Calibration> calibration;
  const Program program = make_program(arguments, calibration);
  const bool refused = arguments.strict && !fallbacks(program).empty();
  if (!refused && !arguments.dump_folder.empty()) program.dump(arguments.dump_folder);
  if (!refused && !arguments.output.empty()) program.save(arguments.output);
  print(program, calibration, arguments);
  if (refused) refuse(arguments, fallbacks(program));
}

}  // namespace npuforge::cli
