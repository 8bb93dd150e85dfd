#include "npuforge/convert.h"

#include <algorithm>

#include "api/convert/exporter.h"
#include "base/error.h"
#include "base/file.h"
#include "formats/tosa/builder.h"
#include "formats/tosa/reader.h"
#include "formats/tosa/writer.h"
#include "formats/tosa_import/importer.h"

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

std::vector<std::string> int64_ports(const Model& model) {
  std::vector<std::string> names;
  for (const std::vector<TensorInfo>& ports : {model.inputs(), model.outputs()}) {
    for (const TensorInfo& port : ports) {
      if (port.type == ElementType::kInt64) names.push_back(port.name);
    }
  }
  return names;
}

void expect_legal_1_0(const tosa::Module& module) {
  try {
    tosa::import_module(module);
  } catch (const Error& error) {
    base::reject("{}", error.what());
  }
}

}  // namespace

Conversion convert_to_tosa(const std::string& model_path, const std::string& output_path) {
  return convert_to_tosa(model_path, output_path, {});
}

Conversion convert_to_tosa(const std::string& model_path, const std::string& output_path,
                           const LoadOptions& options) {
  const base::SharedBytes file = base::map_file(model_path);
  std::optional<Model> model;
  if (!tosa::is_tosa(file.view())) model = Model::load(model_path, options);
  Conversion conversion;
  const std::vector<uint8_t> bytes = base::within(model_path, [&] {
    tosa::Module module = model ? convert::export_graph(model->graph()) : tosa::read_module(file);
    if (model || tosa::is_past_1_0(module)) expect_legal_1_0(module);
    conversion.source_format =
        model ? std::string(title_of_format(model->format())) : "TOSA " + module.version;
    conversion.operators = count_operators(module);
    return tosa::write_module(std::move(module));
  });
  if (model) conversion.narrowed = int64_ports(*model);
  base::write_file(output_path, {bytes});
  conversion.bytes = bytes.size();
  return conversion;
}

}  // namespace npuforge
