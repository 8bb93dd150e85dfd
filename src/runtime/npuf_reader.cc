#include <xxhash.h>

#include "base/allowance.h"
#include "base/error.h"
#include "base/limits.h"
#include "ir/attributes.h"
#include "npuf_generated.h"
#include "runtime/npuf.h"

namespace npuforge::runtime {
namespace {

class Loader {
 public:
  explicit Loader(const base::SharedBytes& file)
      : file_(file), allowance_(base::Allowance::to_unfold(file.size())) {}

  Program load(const stored::Program& source) {
    base::expect_few_entries(source.tensors()->size(), source.buffers()->size(),
                             source.steps()->size(), source.operators()->size());
    Program program{.target = text_of(source.target()),
                    .inputs = values_of(source.inputs()),
                    .outputs = values_of(source.outputs()),
                    .raw_inputs = source.raw_inputs(),
                    .channels_first = source.channels_first()};
    program.allows_winograd = source.allows_winograd().value_or(program.channels_first);
    if (source.image_mean()) program.image_mean = values_of(source.image_mean());
    if (source.image_deviation()) program.image_deviation = values_of(source.image_deviation());
    for (const auto* tensor : *source.tensors()) {
      program.tensors.push_back(load(*tensor));
      program.locations.emplace_back();
      if (tensor->location()) program.locations.back() = load(*tensor->location());
    }
    for (const auto* buffer : *source.buffers()) {
      program.buffers.push_back({text_of(buffer->name()),
                                 buffer->on_device() ? Memory::kDevice : Memory::kHost,
                                 buffer->size(), share(buffer->contents())});
    }
    for (const stored::Relocation& relocation : values_of(source.relocations())) {
      program.relocations.push_back({load(relocation.site()), load(relocation.target()),
                                     relocation.address_shift(), relocation.low_bit(),
                                     relocation.bits()});
    }
    for (const auto* step : *source.steps()) program.steps.push_back(load(*step));
    for (const auto* op : *source.operators()) {
      program.operators.push_back({text_of(op->name()), text_of(op->type()), op->on_npu(),
                                   text_of(op->reason()), op->multiply_adds(), op->jobs(),
                                   op->weight_bytes()});
    }
    return program;
  }

 private:
  // FlatBuffers' verifier holds vectors only to an alignment of 4, so wider elements are copied
  // out.
  template <typename T, typename Value = std::remove_cv_t<std::remove_pointer_t<T>>>
  std::vector<Value> values_of(const flatbuffers::Vector<T>* vector) {
    allowance_.charge(vector->size() * sizeof(Value));
    return base::values_of<Value>({vector->Data(), vector->size() * sizeof(Value)});
  }

  std::string text_of(const flatbuffers::String* text) {
    allowance_.charge(text->size());
    return base::printable(text->string_view());
  }

  base::SharedBytes share(const flatbuffers::Vector<uint8_t>* bytes) const {
    return file_.share({bytes->data(), bytes->size()});
  }

  static Location load(const stored::Location& location) {
    return {location.buffer(), location.offset()};
  }

  ir::Tensor load(const stored::Tensor& tensor) {
    const auto type = numeric::element_type_named(tensor.type()->string_view());
    if (!type) base::reject("there is no element type called {}", text_of(tensor.type()));
    return {text_of(tensor.name()),
            *type,
            values_of(tensor.shape()),
            {values_of(tensor.scales()), values_of(tensor.zero_points()), tensor.axis()},
            share(tensor.constant())};
  }

  Step load(const stored::Step& step) {
    if (const auto* job = step.work_as_DeviceJob()) {
      return {DeviceJob{job->commands(), values_of(job->reads()), values_of(job->writes())},
              values_of(step.sources())};
    }
    const auto* op = step.work_as_HostOperator();
    if (!op) base::reject("a step is of an unknown kind");
    std::vector<ir::Attribute> attributes;
    for (const auto* attribute : *op->attributes()) {
      attributes.push_back({text_of(attribute->name()), values_of(attribute->values())});
    }
    return {
        ir::Operator{text_of(op->name()), ir::make_operation(op->type()->string_view(), attributes),
                     values_of(op->inputs()), values_of(op->outputs())},
        values_of(step.sources())};
  }

  const base::SharedBytes& file_;
  base::Allowance allowance_;
};

base::ByteView checked_payload(base::ByteView file) {
  if (!is_npuf(file)) base::reject("this is not a .npuf program");
  base::ByteReader reader(file);
  const auto header = reader.read<NpufHeader>("the header");
  if (header.magic != NpufHeader().magic || header.reserved != 0) {
    base::reject("the header is damaged; copy the file again, in binary mode");
  }
  if (header.version < 1 || header.version > kNpufVersion) {
    base::reject(
        "this is format version {}, but this npuforge reads up to version {}; upgrade it or "
        "compile the model again",
        header.version, kNpufVersion);
  }
  const base::ByteView payload = reader.take(header.payload_bytes, "the program");
  if (reader.remaining() != 0 || XXH3_64bits(payload.data(), payload.size()) != header.checksum) {
    base::reject("the checksum does not match, so the file is damaged; compile the model again");
  }
  return payload;
}

}  // namespace

bool is_npuf(base::ByteView file) { return base::text_of(file).starts_with("NPUF"); }

Program read_npuf(const base::SharedBytes& file) {
  const base::ByteView payload = checked_payload(file.view());
  // By default the verifier takes a file of over a million tables for a damaged one.
  const size_t size = std::min<size_t>(payload.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1);
  flatbuffers::Verifier verifier(payload.data(), size, /*max_depth=*/64, /*max_tables=*/size);
  if (!stored::VerifyProgramBuffer(verifier)) base::reject("the program's tables are damaged");
  Program program = Loader(file).load(*stored::GetProgram(payload.data()));
  verify(program);
  return program;
}

}  // namespace npuforge::runtime
