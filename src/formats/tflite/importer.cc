#include "formats/tflite/importer.h"

#include <algorithm>
#include <map>

#include "base/arithmetic.h"
#include "base/error.h"
#include "base/limits.h"
#include "formats/tflite/file_options.h"
#include "formats/tflite/graph_reader.h"
#include "formats/tflite/operator_names.h"
#include "formats/tflite/operator_readers.h"
#include "formats/tflite/sparse_tensors.h"
#include "ir/importing.h"
#include "ir/verifier.h"
#include "tflite_generated.h"

namespace npuforge::tflite {
namespace {

/// For all of a model's sparse tensors once expanded, which a tiny file could make huge.
constexpr size_t kMostDensifiedBytes = 256 << 20;

template <typename T>
size_t size_of(const flatbuffers::Vector<T>* vector) {
  return vector ? vector->size() : 0;
}

/// The element at an index that came from the file.
template <typename T>
const T& entry(const flatbuffers::Vector<flatbuffers::Offset<T>>* vector, int64_t index,
               std::string_view what) {
  if (index < 0 || static_cast<size_t>(index) >= size_of(vector)) {
    base::reject("there is no {} {}: the file has {}", what, index, size_of(vector));
  }
  return *vector->Get(index);
}

std::string_view text_of(const flatbuffers::String* text) {
  return text ? text->string_view() : "";
}

ElementType element_type(int8_t code) {
  using enum ElementType;
  static const std::map<int8_t, ElementType> types{
      {0, kFloat32}, {1, kFloat16}, {2, kInt32},    {3, kUint8},   {4, kInt64},   {6, kBool},
      {7, kInt16},   {9, kInt8},    {10, kFloat64}, {12, kUint64}, {15, kUint32}, {16, kUint16}};
  const auto found = types.find(code);
  if (found == types.end()) base::reject("TFLite's element type {} is not supported", code);
  return found->second;
}

ir::Quantization read_quantization(const file::Quantization* source) {
  if (!source) return {};
  if (source->details_kind() != 0) base::reject("block or custom quantisation is not supported");
  ir::Quantization quantization{.scales = values_of(source->scales()), .axis = source->axis()};
  for (const int64_t zero_point : values_of(source->zero_points())) {
    quantization.zero_points.push_back(numeric::saturate_to_int32(zero_point));
  }
  return quantization;
}

class FileTensors final : public StoredTensors {
 public:
  FileTensors(const base::SharedBytes& bytes, const file::Model& model,
              const file::Subgraph& subgraph)
      : bytes_(bytes), model_(model), subgraph_(subgraph) {}

  std::string_view name(int32_t index) const override { return text_of(at(index).name()); }
  ir::Shape shape(int32_t index) const override {
    ir::Shape shape = values_of(at(index).shape());
    if (shape.size() > ir::kMaxRank) ir::element_count(shape);  // refused, even if it is empty
    return shape;
  }

  void read_contents(int32_t index, ir::Tensor& tensor) const override {
    const file::Tensor& source = at(index);
    if (source.is_variable() || source.external_buffer() != 0) {
      base::reject("variable and external tensors are not supported");
    }
    tensor.type = element_type(source.type());
    tensor.quantization = read_quantization(source.quantization());
    tensor.constant = buffer(source.buffer());
    if (!source.sparsity()) return;
    densified_bytes_ += tensor.bytes();
    if (densified_bytes_ > kMostDensifiedBytes) {
      base::reject("the sparse tensors take more than {} MiB with their zeros",
                   kMostDensifiedBytes >> 20);
    }
    tensor.constant = densify(tensor, *source.sparsity());
  }

 private:
  const file::Tensor& at(int32_t index) const {
    return entry(subgraph_.tensors(), index, "tensor");
  }

  base::SharedBytes buffer(uint32_t index) const {
    if (index == 0) return {};
    const file::Buffer& source = entry(model_.buffers(), index, "buffer");
    if (source.offset() <= 1) {
      if (!source.data()) return {};
      return bytes_.share({source.data()->data(), source.data()->size()});
    }
    if (!base::fits(source.offset(), source.size(), bytes_.size())) {
      base::reject("truncated: its {} bytes at offset {} lie past the file's {}", source.size(),
                   source.offset(), bytes_.size());
    }
    return bytes_.share(bytes_.view().subspan(source.offset(), source.size()));
  }

  const base::SharedBytes& bytes_;
  const file::Model& model_;
  const file::Subgraph& subgraph_;
  mutable size_t densified_bytes_ = 0;
};

std::string type_of(const file::Operator& op, const file::Model& model) {
  const file::OperatorCode& code = entry(model.codes(), op.code_index(), "operator code");
  return operator_type(std::max<int32_t>(code.short_code(), code.code()),
                       text_of(code.custom_name()));
}

void reject_unsupported_operators(const file::Model& model, const file::Subgraph& subgraph) {
  std::map<std::string, int> counts;
  for (size_t index = 0; index < size_of(subgraph.operators()); ++index) {
    const std::string type = type_of(*subgraph.operators()->Get(index), model);
    if (!find_reader(type)) ++counts[type];
  }
  ir::reject_unsupported(counts, "docs/operators.md");
}

const file::Subgraph& main_subgraph(const file::Model& model) {
  const file::Subgraph& subgraph = entry(model.subgraphs(), 0, "subgraph");
  base::expect_at_most(size_of(subgraph.operators()), base::kMaxOperators, "operators");
  base::expect_few_ports(size_of(subgraph.inputs()), size_of(subgraph.outputs()));
  return subgraph;
}

ir::Graph read_main_subgraph(const base::SharedBytes& bytes, const file::Model& model,
                             const ir::Evaluator& evaluator) {
  const file::Subgraph& subgraph = main_subgraph(model);
  reject_unsupported_operators(model, subgraph);
  const FileTensors tensors(bytes, model, subgraph);
  GraphReader reader(tensors, evaluator, bytes.size());
  ir::Graph& graph = reader.graph();
  graph.inputs = reader.tensors(values_of(subgraph.inputs()));
  for (size_t index = 0; index < size_of(subgraph.operators()); ++index) {
    const file::Operator& source = *subgraph.operators()->Get(index);
    const StoredOperator op{type_of(source, model), values_of(source.inputs()),
                            values_of(source.outputs()), options_of(source)};
    std::ranges::move(base::within(ir::describe_operator(index, op.type, layer_name(op, tensors)),
                                   [&] { return reader.lower(op); }),
                      std::back_inserter(graph.operators));
    base::expect_at_most(graph.tensors.size(), base::kMaxTensors, "tensors once imported");
  }
  graph.outputs = reader.tensors(values_of(subgraph.outputs()));
  ir::verify(graph);
  return std::move(graph);
}

const file::Model& verified_model(const base::SharedBytes& file) {
  if (!is_tflite(file.view())) base::reject("this is not a TFLite model");
  // The FlatBuffer is at the front; weights beyond 2 GiB and a ZIP of labels may follow it.
  // By default the verifier takes a file of over a million tables for a damaged one.
  const size_t size = std::min<size_t>(file.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1);
  flatbuffers::Verifier verifier(file.data(), size, /*max_depth=*/64, /*max_tables=*/size);
  if (!file::VerifyModelBuffer(verifier)) {
    base::reject(
        "this TFLite model is truncated or damaged: its tables point outside its {} "
        "bytes; download or export it again",
        file.size());
  }
  return *file::GetModel(file.data());
}

std::vector<ModelOutline::Port> outline_ports(const file::Subgraph& subgraph,
                                              const FileTensors& tensors,
                                              const flatbuffers::Vector<int32_t>* indices) {
  std::vector<ModelOutline::Port> ports;
  for (const int32_t index : values_of(indices)) {
    const file::Tensor& tensor = entry(subgraph.tensors(), index, "tensor");
    ModelOutline::Port& port = ports.emplace_back();
    port.name = layer_name({.outputs = {index}}, tensors);
    try {
      port.type = name_of(element_type(tensor.type()));
    } catch (const Error&) {
      port.type.clear();
    }
    if (size_of(tensor.shape()) > ir::kMaxRank) continue;
    std::vector<ModelOutline::Dimension>& shape = port.shape.emplace();
    for (const int32_t size : values_of(tensor.shape())) shape.push_back({size});
  }
  return ports;
}

}  // namespace

bool is_tflite(base::ByteView file) {
  return file.size() >= 8 && file::ModelBufferHasIdentifier(file.data());
}

ir::Graph import_model(const base::SharedBytes& file, const ir::Evaluator& evaluator) {
  return read_main_subgraph(file, verified_model(file), evaluator);
}

ModelOutline outline(const base::SharedBytes& file) {
  const file::Model& model = verified_model(file);
  const file::Subgraph& subgraph = main_subgraph(model);
  const FileTensors tensors(file, model, subgraph);
  ModelOutline result{.inputs = outline_ports(subgraph, tensors, subgraph.inputs()),
                      .outputs = outline_ports(subgraph, tensors, subgraph.outputs())};
  for (size_t index = 0; index < size_of(subgraph.operators()); ++index) {
    const file::Operator& source = *subgraph.operators()->Get(index);
    StoredOperator op{.type = type_of(source, model)};
    // Only the first names the layer, and all operators could share one long list.
    if (size_of(source.outputs()) != 0) op.outputs = {source.outputs()->Get(0)};
    result.operators.push_back(
        {layer_name(op, tensors), op.type, static_cast<bool>(find_reader(op.type))});
  }
  return result;
}

}  // namespace npuforge::tflite
