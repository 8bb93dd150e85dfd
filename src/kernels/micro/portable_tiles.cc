#include "kernels/micro/tile_loops.h"

namespace npuforge::kernels {
namespace {

template <typename Float>
struct Floats {
  using Lane = Float;
  using Vector [[gnu::vector_size(16)]] = Float;

  /// Unlike an addition, subtracting zero keeps the sign of a zero and compiles to nothing.
  static Vector broadcast(Lane lane) { return lane - Vector{}; }
  static void add_product(Vector& sum, Vector a, Vector b) { sum += a * b; }
  static Vector clamp(Vector value, Vector min, Vector max) {
    const Vector raised = value < min ? min : value;
    return raised > max ? max : raised;
  }
};

struct Pairs {
  using Lane = uint32_t;
  using Vector [[gnu::vector_size(16)]] = uint32_t;
  using Signed [[gnu::vector_size(16)]] = int32_t;

  static Vector broadcast(Lane lane) { return lane - Vector{}; }
  static Vector high(Vector pairs) {
    return reinterpret_cast<Vector>(reinterpret_cast<Signed>(pairs) >> 16);
  }
  static void add_product(Vector& sum, Vector a, Vector b) {
    sum += high(a) * high(b) + high(a << 16) * high(b << 16);
  }
};

}  // namespace

const TileKernels kPortableTileKernels{kTileLoops<Floats<float>>, kTileLoops<Floats<double>>,
                                       kTileLoops<Pairs>};

}  // namespace npuforge::kernels
