// The memory layout of what a TFLite interpreter and an external delegate hand each other. The
// interpreter is reached only through the function pointers here, so nothing of TFLite is linked.
// A structure that we only ever point to stops at the last field that we need.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace npuforge::teflon::abi {

enum class Status : int32_t { kOk, kError };

/// A count, followed in memory by that many values.
template <typename T>
struct List {
  static_assert(sizeof(T) == sizeof(int32_t));
  int32_t count;
};

template <typename T>
std::span<const T> values_of(const List<T>* list) {
  if (!list) return {};
  return {reinterpret_cast<const T*>(list + 1), static_cast<size_t>(list->count)};
}

using Integers = List<int32_t>;

struct AffineQuantization {
  const List<float>* scales;
  const Integers* zero_points;
  int32_t axis;
};

enum class QuantizationKind : int32_t { kNone, kAffine };

/// The value of `Tensor::storage` for the constants of the model's file.
constexpr int32_t kStoredInModel = 1;

/// The value of `Tensor::type` and of `bias_type` for int32.
constexpr int32_t kInt32Type = 2;

struct Tensor {
  int32_t type;  ///< not numbered as in files
  uint8_t* data;
  const Integers* shape;
  float single_scale;
  int32_t single_zero_point;
  int32_t storage;
  size_t bytes;
  const void* owner;
  const char* name;
  const void* delegate;
  int32_t delegate_buffer;
  bool is_stale;
  bool is_variable;
  struct {
    QuantizationKind kind;
    const void* details;
  } quantization;
  const void* sparsity;
  const Integers* shape_signature;
};

struct Node {
  const Integers* inputs;
  const Integers* outputs;
  const Integers* intermediates;
  const Integers* temporaries;
  void* state;             ///< what `Registration::create` returned
  const void* parameters;  ///< of a builtin operator; the layout depends on its code
  const uint8_t* custom_options;
  int32_t custom_options_size;
};

struct Context;
struct Delegate;

/// The argument of `Registration::create` for a delegate's node.
struct NodeSubset {
  const Delegate* delegate;
  const Integers* nodes;  ///< in an order in which they can run
  const Integers* inputs;
  const Integers* outputs;
};

/// The kernel of a node.
struct Registration {
  void* (*create)(Context*, const char* argument, size_t length);
  void (*destroy)(Context*, void* state);
  Status (*prepare)(Context*, Node*);  ///< whenever shapes may have changed
  Status (*invoke)(Context*, Node*);
  const void* describe_for_profiler;
  int32_t operator_code;
  const char* custom_name;
  int32_t version;
  const void* opaque_operator;
  const void* asynchronous_kernel;
  uint64_t in_place_flags;
};

/// One subgraph of an interpreter. `get_plan`, `get_node` and `replace_nodes` work only during
/// `Delegate::prepare`, which includes `Registration::create`.
struct Context {
  size_t tensor_count;
  Status (*get_plan)(Context*, const Integers** nodes);
  Tensor* tensors;  ///< may move between calls
  void* subgraph;
  Status (*resize_tensor)(Context*, Tensor*, Integers* shape);  ///< takes `shape`, from malloc
  void (*report_error)(Context*, const char* format, ...);
  const void* add_tensors;
  Status (*get_node)(Context*, int32_t index, const Node**, const Registration**);
  Status (*replace_nodes)(Context*, Registration, const Integers* nodes, Delegate*);
  int32_t threads;  ///< -1 if the application has not chosen
};

/// A flag of a Delegate: its nodes size their own outputs, and stay when an input is resized.
constexpr int64_t kFollowsShapes = 1;

struct Delegate {
  void* state;
  Status (*prepare)(Context*, Delegate*);
  const void* buffer_functions[3];
  int64_t flags;
  const void* opaque_builder;
};

static_assert(sizeof(void*) != 8 ||
              (sizeof(Tensor) == 112 && sizeof(Registration) == 88 && sizeof(Delegate) == 56));

// What `Node::parameters` points to.

enum class Padding : int32_t { kUnknown, kSame, kValid };

struct ConvolutionParameters {
  Padding padding;
  int32_t column_stride, row_stride;
  int32_t activation;
  int32_t column_dilation, row_dilation;
  int32_t bias_type;
};

struct TransposedParameters {
  Padding padding;
  int32_t column_stride, row_stride;
  int32_t activation;
  int32_t bias_type;
};

struct DepthwiseParameters {
  Padding padding;
  int32_t column_stride, row_stride;
  int32_t depth_multiplier;
  int32_t activation;
  int32_t column_dilation, row_dilation;
};

struct PoolParameters {
  Padding padding;
  int32_t column_stride, row_stride;
  int32_t columns, rows;
  int32_t activation;
};

struct FullyConnectedParameters {
  int32_t activation;
  int32_t weights_format;
  bool keep_dims;
};

struct AddParameters {
  int32_t activation;
  bool shifts_int16;
};

struct ActivationParameters {
  int32_t activation;
};

struct ConcatenationParameters {
  int32_t axis;
  int32_t activation;
};

struct PackParameters {
  int32_t count;
  int32_t axis;
};

struct GatherParameters {
  int32_t axis;
  int32_t batch_axes;
};

struct BlockParameters {
  int32_t side;
};

struct GeluParameters {
  bool approximate;
};

struct LeakyReluParameters {
  float alpha;
};

struct MatMulParameters {
  bool transposes_left, transposes_right;
};

struct MirrorPadParameters {
  enum class Mode : int32_t { kUnknown, kSkipsEdge, kRepeatsEdge } mode;
};

struct ResizeParameters {
  bool align_corners, half_pixel_centers;
};

struct SqueezeParameters {
  int32_t axes[8];
  int32_t count;
};

struct StridedSliceParameters {
  int32_t begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_mask;
  bool ends_are_lengths;
};

struct ReduceParameters {
  bool keep_dims;
};

struct ReshapeParameters {
  int32_t shape[8];
  int32_t rank;
};

struct SoftmaxParameters {
  float beta;
};

}  // namespace npuforge::teflon::abi
