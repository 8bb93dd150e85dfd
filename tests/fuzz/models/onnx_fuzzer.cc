#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "fuzz/fuzzing.h"
#include "fuzz/models/exercise.h"

namespace npuforge::fuzz {
namespace {

using Wire = protozero::pbf_wire_type;

struct Field {
  uint32_t tag;
  Wire wire;
  uint64_t number = 0;
  std::string bytes;
};

/// Empty if this is no message, but text or a tensor's values.
std::vector<Field> fields_of(const std::string& message) try {
  std::vector<Field> fields;
  for (protozero::pbf_reader reader(message); reader.next();) {
    Field& field = fields.emplace_back(Field{reader.tag(), reader.wire_type()});
    if (field.wire == Wire::fixed64) return {};  // which text often looks like
    if (field.wire == Wire::varint) field.number = reader.get_uint64();
    if (field.wire == Wire::fixed32) field.number = reader.get_fixed32();
    if (field.wire == Wire::length_delimited) field.bytes = reader.get_string();
  }
  return fields;
} catch (const protozero::exception&) {
  return {};
}

std::string message_of(const std::vector<Field>& fields) {
  std::string message;
  protozero::pbf_writer writer(message);
  for (const auto& [tag, wire, number, bytes] : fields) {
    if (wire == Wire::varint) writer.add_uint64(tag, number);
    if (wire == Wire::fixed32) writer.add_fixed32(tag, number);
    if (wire == Wire::length_delimited) writer.add_string(tag, bytes);
  }
  return message;
}

void mutate_bytes(std::string& bytes, Choices& choices) {
  const auto place_of = [&](size_t width) {
    return reinterpret_cast<uint8_t*>(&bytes[choices.below(bytes.size() / width) * width]);
  };
  if (!bytes.empty() && bytes.size() % sizeof(int64_t) == 0 && choices.one_in(2)) {
    uint8_t* const place = place_of(sizeof(int64_t));
    base::store(place, choices.integer(base::load<int64_t>(place)));
  } else if (!bytes.empty() && bytes.size() % sizeof(float) == 0 && !choices.one_in(4)) {
    base::store(place_of(sizeof(float)), choices.real());
  } else {
    const size_t size = bytes.size();
    bytes.resize(size + 16);
    bytes.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(bytes.data()), size, bytes.size()));
  }
}

/// What fields held lately, by the tags that lead to them: operators' types, attributes, tensors.
std::vector<std::string>& spares(uint64_t path) {
  static std::array<std::vector<std::string>, 251> by_path;
  return by_path[path % by_path.size()];
}

/// Changes, drops or repeats one field at any depth.
void mutate(std::string& message, uint64_t path, Choices& choices) {
  constexpr size_t kMostSpares = 256;
  std::vector<Field> fields = fields_of(message);
  if (fields.empty()) return mutate_bytes(message, choices);
  // The model's graph holds nearly everything.
  auto field = fields.begin() + static_cast<ptrdiff_t>(choices.below(fields.size()));
  if (path == 0 && !choices.one_in(8)) {
    field = std::ranges::max_element(fields, {}, [](const Field& one) { return one.bytes.size(); });
  } else if (choices.one_in(12)) {
    choices.one_in(2) ? fields.erase(field) : fields.insert(field, Field(*field));
    message = message_of(fields);
    return;
  }
  path = path * 32 + field->tag;
  if (field->wire == Wire::varint) {
    field->number = choices.integer(static_cast<int64_t>(field->number));
  } else if (field->wire == Wire::fixed32) {
    field->number = std::bit_cast<uint32_t>(choices.real());
  } else {
    std::vector<std::string>& others = spares(path);
    (others.size() < kMostSpares ? others.emplace_back() : choices.one_of(others)) = field->bytes;
    if (choices.one_in(fields_of(field->bytes).empty() ? 2 : 12)) {
      field->bytes = choices.one_of(others);
    } else {
      mutate(field->bytes, path, choices);
    }
  }
  message = message_of(fields);
}

}  // namespace

void try_input(const base::SharedBytes& input) {
  [[maybe_unused]] static const std::string external_data =
      scratch_file("weights.bin", std::vector<uint8_t>(256, 1));
  Choices choices(input.view());
  const LoadOptions options{.sample_shapes = {{2, 4, 5, 6}}};
  const bool runs = accepts([&] {
    // Only a model with a path can have external data.
    exercise(base::text_of(input.view()).find("location") == std::string_view::npos
                 ? Model::parse(input.view(), "model.onnx", options)
                 : Model::load(scratch_file("model.onnx", input.view()), options),
             choices);
  });
  if (!runs) outline_model(scratch_file("model.onnx", input.view()));
}

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chooses the name.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t capacity,
                                          uint32_t seed) {
  Choices choices(seed);
  if (choices.one_in(16)) return LLVMFuzzerMutate(data, size, capacity);
  std::string model(base::text_of({data, size}));
  mutate(model, 0, choices);
  return replace_by(base::bytes_of(model), {data, capacity}, size);
}

}  // namespace npuforge::fuzz
