#include "formats/onnx/input_shapes.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "formats/onnx/value.h"

namespace npuforge::onnx {
namespace {

/// Old exporters write 0 or -1 for a dimension without a name.
bool is_open(const Dimension& dimension) { return dimension.size <= 0; }

bool has_open(const Port& input) {
  return !input.shape || std::ranges::any_of(*input.shape, is_open);
}

/// "input_ids[batch,128]"
std::string describe(const Port& input) {
  std::string text;
  for (const Dimension& dimension : input.shape.value_or(std::vector<Dimension>())) {
    text += text.empty() ? "" : ",";
    text += !is_open(dimension)      ? std::to_string(dimension.size)
            : dimension.name.empty() ? "?"
                                     : printable_name(dimension.name);
  }
  return fmt::format("{}[{}]", printable_name(input.name), input.shape ? text : "...");
}

class Resolver {
 public:
  explicit Resolver(std::span<const Port> inputs) : inputs_(inputs.begin(), inputs.end()) {
    for (const Port& input : inputs_) {
      if (input.shape && input.shape->size() > ir::kMaxRank) {
        base::reject("the input '{}' has more than the limit of {} dimensions",
                     printable_name(input.name), ir::kMaxRank);
      }
    }
  }

  void give(const std::string& name, const ir::Shape& shape) {
    if (std::ranges::any_of(shape, [](int32_t size) { return size < 1; }))
      base::reject("the shape {} has a dimension below 1", ir::to_string(shape));
    if (name.empty() && inputs_.size() != 1)
      base::reject("say whose shape {} is; the inputs are {}", ir::to_string(shape), all_inputs());
    const auto input =
        name.empty() ? inputs_.begin() : std::ranges::find(inputs_, name, &Port::name);
    if (input != inputs_.end()) {
      if (!take(*input, shape))
        base::reject("the shape {} does not fit the input {}", ir::to_string(shape),
                     describe(*input));
    } else if (!has_dimension(name)) {
      base::reject("it has no input or open dimension '{}'; the inputs are {}",
                   base::printable(name), all_inputs());
    } else if (shape.size() != 1) {
      base::reject("the dimension '{}' takes one number, not {}", base::printable(name),
                   ir::to_string(shape));
    } else {
      sizes_[name] = shape[0];
    }
  }

  /// Gives each open dimension the size that its name has by now.
  void spread() {
    for (Port& input : inputs_) {
      if (!input.shape) continue;
      for (Dimension& dimension : *input.shape) {
        if (is_open(dimension) && sizes_.contains(dimension.name))
          dimension.size = sizes_[dimension.name];
      }
    }
  }

  /// An array may lack the batch. Where nothing is open, whoever reads a sample checks it.
  void suggest(std::span<const ir::Shape> samples) {
    for (size_t i = 0; i < std::min(samples.size(), inputs_.size()); ++i) {
      const ir::Shape& shape = samples[i];
      Port& input = inputs_[i];
      if (shape.empty() || !has_open(input) || take(input, shape) ||
          take(input, joined({1}, shape)))
        continue;
      if (std::ranges::count(shape, 0) == 0)
        base::reject("an array of shape {} does not fit the input {}", ir::to_string(shape),
                     describe(input));
    }
  }

  std::vector<ir::Shape> finish() const {
    std::vector<ir::Shape> shapes;
    for (const Port& input : inputs_) {
      if (has_open(input)) reject_open();
      ir::Shape& shape = shapes.emplace_back();
      for (const Dimension& dimension : *input.shape) shape.push_back(bounded(dimension.size));
    }
    return shapes;
  }

 private:
  /// A size of 0 says nothing.
  bool take(Port& input, const ir::Shape& shape) {
    if (!input.shape) input.shape.emplace(shape.size());
    const auto fits = [](const Dimension& dimension, int32_t size) {
      return is_open(dimension) || size == 0 || dimension.size == size;
    };
    if (!std::ranges::equal(*input.shape, shape, fits)) return false;
    for (size_t i = 0; i < shape.size(); ++i) {
      Dimension& dimension = (*input.shape)[i];
      if (!is_open(dimension) || shape[i] == 0) continue;
      dimension.size = shape[i];
      if (!dimension.name.empty()) sizes_.emplace(dimension.name, shape[i]);
    }
    return true;
  }

  bool has_dimension(std::string_view name) const {
    return std::ranges::any_of(inputs_, [&](const Port& input) {
      return input.shape && std::ranges::count(*input.shape, name, &Dimension::name) != 0;
    });
  }

  std::string all_inputs() const {
    std::string list;
    for (const Port& input : inputs_) list += (list.empty() ? "" : ", ") + describe(input);
    return list;
  }

  [[noreturn]] void reject_open() const {
    std::set<std::string_view> named;
    std::string open;
    std::string flags;
    const auto add = [&](const std::string& what, std::string_view name, const char* value) {
      open += (open.empty() ? "" : ", ") + what;
      if (named.insert(name).second)
        flags += fmt::format(" --input-shape {}={}", printable_name(name), value);
    };
    for (const Port& input : inputs_) {
      const std::string name = printable_name(input.name);
      if (!input.shape) add(fmt::format("all of '{}'", name), input.name, "N,N,...");
      for (size_t axis = 0; input.shape && axis < input.shape->size(); ++axis) {
        const Dimension& dimension = (*input.shape)[axis];
        if (!is_open(dimension) || named.contains(dimension.name)) continue;
        if (dimension.name.empty()) {
          add(fmt::format("axis {} of '{}'", axis, name), input.name, "N,N,...");
        } else {
          add(fmt::format("'{}'", printable_name(dimension.name)), dimension.name, "N");
        }
      }
    }
    base::reject("unresolved dimensions: {}; the inputs are {}; give their sizes with{}", open,
                 all_inputs(), flags);
  }

  std::vector<Port> inputs_;
  std::map<std::string_view, int32_t> sizes_;
};

}  // namespace

std::vector<ir::Shape> resolve_shapes(std::span<const Port> inputs, const InputShapes& given) {
  Resolver resolver(inputs);
  for (const auto& [name, shape] : given.named) resolver.give(name, shape);
  resolver.spread();
  resolver.suggest(given.samples);
  resolver.spread();
  return resolver.finish();
}

}  // namespace npuforge::onnx
