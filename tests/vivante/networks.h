// Seeded layers and networks within the limits of the Vivante chips.
#pragma once

#include <functional>

#include "graphs/graph_builder.h"

namespace npuforge::vivante {

ElementType random_type(test::Random& random);
ir::Shape random_image(test::Random& random);
/// One that fits `image`.
test::LayerSpec random_layer(test::Random& random, const ir::Shape& image);

/// The table of a Map that computes a real function.
ir::Tensor table_of(const std::function<double(double)>& function, const ir::Tensor& input,
                    const ir::Tensor& output);

/// Spreads each layer's weight scales over a range of `spread` times. A few channels become dead,
/// with a tiny scale and a huge bias.
ir::Graph with_channel_scales(ir::Graph graph, double spread, test::Random& random);

class Network : public test::GraphBuilder {
 public:
  explicit Network(test::Random& random) : Network(random, random_type(random)) {}
  Network(test::Random& random, ElementType type) : GraphBuilder(random, type), draw_(random) {}

  /// The output's range is that of the results.
  ir::TensorId function(ir::TensorId input, const std::function<double(double)>& function);
  ir::TensorId activation(ir::TensorId input);
  ir::TensorId subtract(ir::TensorId first, ir::TensorId second);
  ir::TensorId max_pool(ir::TensorId image);
  ir::TensorId average_pool(ir::TensorId image);
  ir::TensorId concatenate(const std::vector<ir::TensorId>& parts, int axis);
  ir::TensorId channels(ir::TensorId image, int first, int count);

  /// Every kind of operator, with tensors that have several readers.
  ir::Graph random_graph();

 private:
  ir::TensorId random_operator(ir::TensorId image);

  test::Random& draw_;
};

}  // namespace npuforge::vivante
