#include "npuforge/convert.h"

#include <fmt/core.h>

#include "apps/cli/commands.h"
#include "apps/cli/loading.h"
#include "apps/cli/report.h"
#include "base/error.h"
#include "base/file_names.h"

namespace npuforge::cli {

void convert(const Arguments& arguments) {
  if (is_same_file(arguments.model, arguments.output))
    base::reject("{}: -o would overwrite the model; name another file", arguments.output);
  if (!base::has_ending(arguments.output, ".tosa"))
    base::reject("{}: convert writes TOSA; name a .tosa file", arguments.output);
  const Conversion conversion =
      convert_to_tosa(arguments.model, arguments.output, load_options(arguments));
  if (arguments.json) {
    print_json({{"source_format", conversion.source_format},
                {"format", "TOSA 1.0.0"},
                {"operators", conversion.operators},
                {"bytes", conversion.bytes},
                {"narrowed", conversion.narrowed}});
  } else {
    fmt::print("{} to TOSA 1.0.0: {} operator{}, {} bytes\n", conversion.source_format,
               conversion.operators, conversion.operators == 1 ? "" : "s", conversion.bytes);
    for (const std::string& name : conversion.narrowed)
      fmt::print("'{}' is now int32, since TOSA has no int64\n", base::printable(name));
  }
}

}  // namespace npuforge::cli
