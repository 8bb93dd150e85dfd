// The field numbers are those of onnx.proto.
#include "formats/onnx/model_file.h"

#include <algorithm>
#include <protozero/pbf_reader.hpp>

#include "base/error.h"
#include "base/limits.h"

namespace npuforge::onnx {
namespace {

using Message = protozero::pbf_reader;
using Wire = protozero::pbf_wire_type;

/// Of names, attributes and their numbers. Two bytes of a file can ask for a hundred of memory.
constexpr size_t kMaxEntries = 4'000'000;

constexpr uint32_t number(uint32_t field) { return protozero::tag_and_type(field, Wire::varint); }
constexpr uint32_t word(uint32_t field) { return protozero::tag_and_type(field, Wire::fixed32); }
constexpr uint32_t long_word(uint32_t field) {
  return protozero::tag_and_type(field, Wire::fixed64);
}
/// Text, a message, or a packed list.
constexpr uint32_t bytes(uint32_t field) {
  return protozero::tag_and_type(field, Wire::length_delimited);
}

Message open(base::ByteView view) { return {base::text_of(view).data(), view.size()}; }

std::string_view text(Message& message) {
  const protozero::data_view view = message.get_view();
  return {view.data(), view.size()};
}

std::string_view domain(Message& message) {
  const std::string_view name = text(message);
  return name == "ai.onnx" ? "" : name;
}

[[noreturn]] void reject_damage(std::string_view what) {
  base::reject("this ONNX model is truncated or damaged: {}; download or export it again", what);
}

template <typename Body>
auto guarded(Body body) {
  try {
    return body();
  } catch (const protozero::end_of_buffer_exception&) {
    reject_damage("a field reaches past its end");
  } catch (const protozero::exception&) {
    reject_damage("a field is malformed");
  }
}

void limit_ports(const auto& owner) {
  base::expect_few_ports(owner.inputs.size(), owner.outputs.size());
}

class Parser {
 public:
  StoredModel model(Message message) {
    StoredModel model;
    bool has_graph = false;
    bool has_opset = false;
    while (message.next()) {
      switch (message.tag_and_type()) {
        case bytes(7):
          model.graph = graph(message.get_message(), 0);
          has_graph = true;
          break;
        case bytes(8):
          opset(message.get_message(), model.opset);
          has_opset = true;
          break;
        case bytes(25):
          count_node();
          model.functions.push_back(function(message.get_message()));
          break;
        default:
          message.skip();
      }
    }
    if (!has_graph) reject_damage("it has no graph");
    if (!has_opset) reject_damage("it names no operator set");
    return model;
  }

 private:
  bool next(Message& message) {
    count();
    return message.next();
  }

  void count() { base::expect_at_most(++entries_, kMaxEntries, "names and attributes"); }

  void count_node() {
    base::expect_at_most(++nodes_, base::kMaxOperators, "nodes, initializers and ports");
  }

  /// One element of a repeated field, or all of them if it is packed.
  void append_integers(Message& message, std::vector<int64_t>& list) {
    if (message.wire_type() == Wire::varint) return list.push_back(message.get_int64());
    for (const int64_t value : message.get_packed_int64()) {
      count();
      list.push_back(value);
    }
  }

  void opset(Message message, int64_t& own_version) {
    std::string_view name;
    int64_t version = 0;
    while (next(message)) {
      // clang-format off
      switch (message.tag_and_type()) {
        case bytes(1): name = domain(message); break;
        case number(2): version = message.get_int64(); break;
        default: message.skip();
      }
      // clang-format on
    }
    if (name.empty()) own_version = version;
  }

  void external_entry(Message message, StoredTensor& tensor) {
    std::string_view key;
    std::string_view value;
    while (next(message)) {
      // clang-format off
      switch (message.tag_and_type()) {
        case bytes(1): key = text(message); break;
        case bytes(2): value = text(message); break;
        default: message.skip();
      }
      // clang-format on
    }
    if (key == "location") tensor.location = value;
    if (key == "offset") tensor.offset = value;
    if (key == "length") tensor.length = value;
  }

  StoredTensor tensor(std::string_view stored) {
    StoredTensor tensor{.message = base::bytes_of(stored)};
    for (Message message = open(tensor.message); message.next();) {
      // clang-format off
      switch (message.tag_and_type()) {
        case number(1):
        case bytes(1): count(); append_integers(message, tensor.shape); break;
        case number(2): tensor.type = message.get_int32(); break;
        case bytes(8): tensor.name = text(message); break;
        case bytes(9): tensor.raw = base::bytes_of(text(message)); break;
        case bytes(13): external_entry(message.get_message(), tensor); break;
        case number(14): tensor.is_external = message.get_int32() == 1; break;
        default: message.skip();
      }
      // clang-format on
    }
    return tensor;
  }

  Attribute attribute(Message message, int depth) {
    Attribute result;
    while (next(message)) {
      // clang-format off
      switch (message.tag_and_type()) {
        case bytes(1): result.name = text(message); break;
        case bytes(21): result.reference = text(message); break;
        case bytes(4): result.text = text(message); break;
        case word(2):
        case word(7): result.reals.push_back(message.get_float()); break;
        case bytes(7): result.reals = base::values_of<float>(base::bytes_of(text(message))); break;
        case number(3):
        case number(8):
        case bytes(8): append_integers(message, result.integers); break;
        case bytes(5): result.tensor = std::make_shared<StoredTensor>(tensor(text(message))); break;
        case bytes(6):
          count_node();
          result.graph = std::make_shared<StoredGraph>(graph(message.get_message(), depth + 1));
          break;
        default: message.skip();
      }
      // clang-format on
    }
    return result;
  }

  StoredNode node(Message message, int depth) {
    count_node();
    StoredNode node;
    while (next(message)) {
      // clang-format off
      switch (message.tag_and_type()) {
        case bytes(1): node.inputs.push_back(text(message)); break;
        case bytes(2): node.outputs.push_back(text(message)); break;
        case bytes(3): node.name = text(message); break;
        case bytes(4): node.type = text(message); break;
        case bytes(5): node.attributes.push_back(attribute(message.get_message(), depth)); break;
        case bytes(7): node.domain = domain(message); break;
        case bytes(8): node.overload = text(message); break;
        default: message.skip();
      }
      // clang-format on
    }
    limit_ports(node);
    return node;
  }

  Dimension dimension(Message message) {
    Dimension dimension;
    while (next(message)) {
      // clang-format off
      switch (message.tag_and_type()) {
        case number(1): dimension.size = message.get_int64(); break;
        case bytes(2): dimension.name = text(message); break;
        default: message.skip();
      }
      // clang-format on
    }
    return dimension;
  }

  void tensor_type(Message message, Port& port) {
    while (next(message)) {
      if (message.tag_and_type() == number(1)) {
        port.type = message.get_int32();
      } else if (message.tag_and_type() == bytes(2)) {
        port.shape.emplace();
        for (Message shape = message.get_message(); shape.next(1, Wire::length_delimited);)
          port.shape->push_back(dimension(shape.get_message()));
      } else {
        message.skip();
      }
    }
  }

  Port port(Message message) {
    count_node();
    Port port;
    while (next(message)) {
      if (message.tag_and_type() == bytes(1)) {
        port.name = text(message);
      } else if (message.tag_and_type() == bytes(2)) {
        for (Message type = message.get_message(); type.next(1, Wire::length_delimited);)
          tensor_type(type.get_message(), port);
      } else {
        message.skip();
      }
    }
    return port;
  }

  StoredGraph graph(Message message, int depth) {
    if (depth > kMaxNesting)
      base::reject("its graphs are nested deeper than the limit of {}", kMaxNesting);
    StoredGraph graph;
    while (next(message)) {
      // clang-format off
      switch (message.tag_and_type()) {
        case bytes(1): graph.nodes.push_back(node(message.get_message(), depth)); break;
        case bytes(5): count_node(); graph.initializers.push_back(tensor(text(message))); break;
        case bytes(11): graph.inputs.push_back(port(message.get_message())); break;
        case bytes(12): graph.outputs.push_back(port(message.get_message())); break;
        case bytes(15): base::reject("sparse initializers are not supported; store them densely");
        default: message.skip();
      }
      // clang-format on
    }
    limit_ports(graph);
    return graph;
  }

  StoredFunction function(Message message) {
    StoredFunction function;
    while (next(message)) {
      // clang-format off
      switch (message.tag_and_type()) {
        case bytes(1): function.name = text(message); break;
        case bytes(4): function.body.inputs.push_back({text(message)}); break;
        case bytes(5): function.body.outputs.push_back({text(message)}); break;
        case bytes(7): function.body.nodes.push_back(node(message.get_message(), 0)); break;
        case bytes(9): opset(message.get_message(), function.opset); break;
        case bytes(10): function.domain = domain(message); break;
        case bytes(11): function.defaults.push_back(attribute(message.get_message(), 0)); break;
        case bytes(13): function.overload = text(message); break;
        default: message.skip();
      }
      // clang-format on
    }
    limit_ports(function.body);
    return function;
  }

  size_t entries_ = 0;
  size_t nodes_ = 0;
};

}  // namespace

bool looks_like_model(base::ByteView file) {
  // Writers start with the version of the format, a small number.
  if (file.size() >= 2 && file[0] == number(1) && file[1] >= 3 && file[1] < 0x20) return true;
  try {
    return open(file).next(7, Wire::length_delimited) && open(file).next(8, Wire::length_delimited);
  } catch (const protozero::exception&) {
    return false;
  }
}

StoredModel parse_model(base::ByteView file) {
  return guarded([&] { return Parser().model(open(file)); });
}

std::vector<uint8_t> listed_values(const StoredTensor& tensor, size_t width, size_t most_bytes) {
  std::vector<uint8_t> values;
  const auto append = [&](base::ByteView part) {
    if (part.size() > most_bytes - values.size())
      base::reject("it has more values than its shape holds");
    values.insert(values.end(), part.begin(), part.end());
  };
  const auto append_low = [&](uint64_t value) {
    append(base::bytes_of(std::span(&value, 1)).first(width));
  };
  guarded([&] {
    for (Message message = open(tensor.message); message.next();) {
      // clang-format off
      switch (message.tag_and_type()) {
        case bytes(4):
        case bytes(10): append(base::bytes_of(text(message))); break;
        case word(4): append_low(message.get_fixed32()); break;
        case long_word(10): append_low(message.get_fixed64()); break;
        case number(5):
        case number(7):
        case number(11): append_low(message.get_uint64()); break;
        case bytes(5):
        case bytes(7):
        case bytes(11):
          for (const uint64_t value : message.get_packed_uint64()) append_low(value);
          break;
        default: message.skip();
      }
      // clang-format on
    }
  });
  return values;
}

std::string printable_name(std::string_view name) {
  constexpr size_t kMaxNameBytes = 256;
  return base::printable(name.substr(0, kMaxNameBytes));
}

}  // namespace npuforge::onnx
