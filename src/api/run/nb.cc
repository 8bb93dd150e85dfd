#include "npuforge/nb.h"

#include "api/run/descriptions.h"
#include "base/download.h"
#include "base/error.h"
#include "base/file.h"
#include "targets/vivante/vendor/listing.h"
#include "targets/vivante/vendor/program_builder.h"

namespace npuforge {
namespace {

namespace nb = vivante::nb;

NbLayer describe_layer(const std::string& name, const nb::Layer& layer) {
  const auto count = [&](nb::Operation::Kind kind) {
    return static_cast<uint32_t>(layer.count(kind));
  };
  return {.name = name,
          .nn_jobs = count(nb::Operation::Kind::kNn),
          .tp_jobs = count(nb::Operation::Kind::kTp),
          .shader_jobs = count(nb::Operation::Kind::kShader),
          .weight_bytes = layer.weight_bytes,
          .shape = layer.result ? layer.result->shape : ir::Shape(),
          .refusal = layer.refusal.empty() ? "" : "it " + layer.refusal};
}

NbInfo describe(const nb::Network& network, std::span<const nb::Layer> layers) {
  NbInfo info{.version = network.version,
              .chip_id = network.customer,
              .name = network.name,
              .pool_bytes = network.pool_bytes};
  try {
    info.target = nb::chip_of(network).target;
    nb::select_layers(network, layers, "", "");
  } catch (const Error& error) {
    info.refusal = error.what();
  }
  for (const ir::Tensor& input : network.inputs) info.inputs.push_back(api::describe(input));
  for (const ir::Tensor& output : network.outputs) info.outputs.push_back(api::describe(output));
  for (size_t index = 0; index < layers.size(); ++index)
    info.layers.push_back(describe_layer(network.layer_names[index], layers[index]));
  return info;
}

}  // namespace

struct NbFile::State {
  State(std::string file_name, const base::SharedBytes& bytes)
      : name(std::move(file_name)),
        network(base::within(name,
                             [&] {
                               base::refuse_failed_download(bytes.view());
                               return nb::read_network(bytes);
                             })),
        layers(nb::find_layers(network)),
        info(describe(network, layers)) {}

  nb::Selection select(const NbOptions& options) const {
    nb::chip_of(network);
    return nb::select_layers(network, layers, options.start_at, options.stop_at);
  }

  std::string name;
  nb::Network network;
  std::vector<nb::Layer> layers;
  NbInfo info;
};

bool NbFile::is_nb(const std::string& path) { return nb::is_nb(base::map_file(path).view()); }

NbFile NbFile::load(const std::string& path) {
  return NbFile(std::make_shared<State>(path, base::map_file(path)));
}

NbFile NbFile::parse(std::span<const uint8_t> bytes, const std::string& name) {
  return NbFile(std::make_shared<State>(name, base::SharedBytes::copy_of(bytes)));
}

const NbInfo& NbFile::info() const { return state_->info; }

std::string NbFile::disassemble() const {
  return base::within(state_->name, [&] { return nb::disassemble(state_->network); });
}

Program NbFile::program(const NbOptions& options) const {
  return Program(std::make_shared<runtime::Program>(base::within(state_->name, [&] {
    return nb::make_program(state_->network, state_->layers, state_->select(options));
  })));
}

size_t NbFile::first_layer(const NbOptions& options) const {
  return base::within(state_->name, [&] { return state_->select(options).first; });
}

}  // namespace npuforge
