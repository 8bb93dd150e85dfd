#include "npuforge/convert.h"

#include <algorithm>

#include "api/convert/exporter.h"
#include "base/error.h"
#include "base/file.h"
#include "formats/tflite/importer.h"
#include "formats/tosa/builder.h"
#include "formats/tosa/reader.h"
#include "formats/tosa/writer.h"
#include "formats/tosa_import/importer.h"
#include "targets/reference/evaluation.h"

namespace npuforge {
namespace {

uint64_t count_operators(const tosa::Module& module) {
  uint64_t count = 0;
  for (const tosa::Region& region : module.regions) {
    for (const tosa::Block& block : region.blocks) {
      count += std::ranges::count_if(
          block.operators, [](const tosa::Operator& op) { return !tosa::is_constant(op.op); });
    }
  }
  return count;
}

void expect_only_1_0(const tosa::Module& module) {
  try {
    tosa::import_module(module);
  } catch (const Error& error) {
    base::reject("{}", error.what());
  }
}

}  // namespace

Conversion convert_to_tosa(const std::string& model_path, const std::string& output_path) {
  const base::SharedBytes file = base::map_file(model_path);
  Conversion conversion;
  const std::vector<uint8_t> bytes = base::within(model_path, [&] {
    tosa::Module module;
    if (tflite::is_tflite(file.view())) {
      module = convert::export_graph(tflite::import_model(file, reference::evaluate_constants));
      expect_only_1_0(module);
      conversion.source_format = "TFLite";
    } else if (tosa::is_tosa(file.view())) {
      module = tosa::read_module(file);
      if (tosa::is_past_1_0(module)) expect_only_1_0(module);
      conversion.source_format = "TOSA " + module.version;
    } else {
      base::reject("this is neither a TFLite model nor a TOSA file of version 0.80 or later");
    }
    conversion.operators = count_operators(module);
    return tosa::write_module(std::move(module));
  });
  base::write_file(output_path, {bytes});
  conversion.bytes = bytes.size();
  return conversion;
}

}  // namespace npuforge
