// What a model's file declares, whether npuforge can run it or not. See `outline_model`.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace npuforge {

struct ModelOutline {
  struct Dimension {
    std::optional<int64_t> size;  ///< none if it is left open
    std::string name;
  };

  struct Port {
    std::string name;
    std::string type;                             ///< empty for one that npuforge lacks
    std::optional<std::vector<Dimension>> shape;  ///< none if even the rank is left open
  };

  struct Operator {
    std::string name;
    std::string type;
    bool is_supported = false;  ///< by its type; its attributes may still be refused
  };

  std::string format;  ///< as `Model::format`
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<Operator> operators;  ///< of the main graph, before any rewriting
};

}  // namespace npuforge
