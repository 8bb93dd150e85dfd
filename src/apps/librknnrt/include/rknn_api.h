/* The C interface of npuforge's librknnrt.so. Names, values and layouts are those that programs
 * written for Rockchip's library expect. docs/librknnrt.md says where it differs.
 *
 * Functions return RKNN_SUCC or a negative RKNN_ERR_ code, and explain a failure on stderr. Any
 * thread may call any of them; calls on one context take turns. */
#ifndef NPUFORGE_RKNN_API_H
#define NPUFORGE_RKNN_API_H

/* NOLINTBEGIN: C, with names that are not ours to choose. */
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

enum {
  RKNN_MAX_DIMS = 16,
  RKNN_MAX_NUM_CHANNEL = 15,
  RKNN_MAX_NAME_LEN = 256,
  RKNN_MAX_DYNAMIC_SHAPE_NUM = 512
};

enum {
  RKNN_SUCC = 0,
  RKNN_ERR_FAIL = -1,
  RKNN_ERR_TIMEOUT = -2,
  RKNN_ERR_DEVICE_UNAVAILABLE = -3,
  RKNN_ERR_MALLOC_FAIL = -4,
  RKNN_ERR_PARAM_INVALID = -5,
  RKNN_ERR_MODEL_INVALID = -6,
  RKNN_ERR_CTX_INVALID = -7,
  RKNN_ERR_INPUT_INVALID = -8,
  RKNN_ERR_OUTPUT_INVALID = -9,
  RKNN_ERR_DEVICE_UNMATCH = -10,
  RKNN_ERR_INCOMPATILE_PRE_COMPILE_MODEL = -11,
  RKNN_ERR_INCOMPATILE_OPTIMIZATION_LEVEL_VERSION = -12,
  RKNN_ERR_TARGET_PLATFORM_UNMATCH = -13
};

/* For rknn_init. The two fence flags are refused. */
enum {
  RKNN_FLAG_PRIOR_HIGH = 0,
  RKNN_FLAG_PRIOR_MEDIUM = 1 << 0,
  RKNN_FLAG_PRIOR_LOW = 1 << 1,
  RKNN_FLAG_ASYNC_MASK = 1 << 2,
  RKNN_FLAG_COLLECT_PERF_MASK = 1 << 3,
  RKNN_FLAG_MEM_ALLOC_OUTSIDE = 1 << 4,
  RKNN_FLAG_SHARE_WEIGHT_MEM = 1 << 5,
  RKNN_FLAG_FENCE_IN_OUTSIDE = 1 << 6,
  RKNN_FLAG_FENCE_OUT_OUTSIDE = 1 << 7,
  RKNN_FLAG_COLLECT_MODEL_INFO_ONLY = 1 << 8,
  RKNN_FLAG_INTERNAL_ALLOC_OUTSIDE = 1 << 9,
  RKNN_FLAG_EXECUTE_FALLBACK_PRIOR_DEVICE_GPU = 1 << 10,
  RKNN_FLAG_ENABLE_SRAM = 1 << 11,
  RKNN_FLAG_SHARE_SRAM = 1 << 12,
  RKNN_FLAG_DISABLE_PROC_HIGH_PRIORITY = 1 << 13,
  RKNN_FLAG_DISABLE_FLUSH_INPUT_MEM_CACHE = 1 << 14,
  RKNN_FLAG_DISABLE_FLUSH_OUTPUT_MEM_CACHE = 1 << 15,
  RKNN_FLAG_MODEL_BUFFER_ZERO_COPY = 1 << 16
};

#ifdef __arm__
typedef uint32_t rknn_context;
#else
typedef uint64_t rknn_context;
#endif

/* ---- Tensors ---- */

typedef enum {
  RKNN_TENSOR_FLOAT32,
  RKNN_TENSOR_FLOAT16,
  RKNN_TENSOR_INT8,
  RKNN_TENSOR_UINT8,
  RKNN_TENSOR_INT16,
  RKNN_TENSOR_UINT16,
  RKNN_TENSOR_INT32,
  RKNN_TENSOR_UINT32,
  RKNN_TENSOR_INT64,
  RKNN_TENSOR_BOOL,
  RKNN_TENSOR_INT4,
  RKNN_TENSOR_BFLOAT16,
  RKNN_TENSOR_TYPE_MAX
} rknn_tensor_type;

typedef enum {
  RKNN_TENSOR_NCHW,
  RKNN_TENSOR_NHWC,
  RKNN_TENSOR_NC1HWC2,
  RKNN_TENSOR_UNDEFINED,
  RKNN_TENSOR_FORMAT_MAX
} rknn_tensor_format;

typedef enum {
  RKNN_TENSOR_QNT_NONE,
  RKNN_TENSOR_QNT_DFP,
  RKNN_TENSOR_QNT_AFFINE_ASYMMETRIC,
  RKNN_TENSOR_QNT_MAX
} rknn_tensor_qnt_type;

static inline const char* get_type_string(rknn_tensor_type type) {
  static const char* const names[] = {"FP32",  "FP16",   "INT8",  "UINT8", "INT16", "UINT16",
                                      "INT32", "UINT32", "INT64", "BOOL",  "INT4",  "BF16"};
  return (unsigned)type < RKNN_TENSOR_TYPE_MAX ? names[type] : "UNKNOWN";
}

static inline const char* get_format_string(rknn_tensor_format format) {
  static const char* const names[] = {"NCHW", "NHWC", "NC1HWC2", "UNDEFINED"};
  return (unsigned)format < RKNN_TENSOR_FORMAT_MAX ? names[format] : "UNKNOWN";
}

static inline const char* get_qnt_type_string(rknn_tensor_qnt_type type) {
  static const char* const names[] = {"NONE", "DFP", "AFFINE"};
  return (unsigned)type < RKNN_TENSOR_QNT_MAX ? names[type] : "UNKNOWN";
}

typedef struct {
  uint32_t index; /* the caller sets this before a query */
  uint32_t n_dims;
  uint32_t dims[RKNN_MAX_DIMS];
  char name[RKNN_MAX_NAME_LEN];
  uint32_t n_elems;
  uint32_t size; /* bytes, without the padding of rows */
  rknn_tensor_format fmt;
  rknn_tensor_type type;
  rknn_tensor_qnt_type qnt_type;
  int8_t fl;
  int32_t zp; /* real value = scale * (stored value - zp) */
  float scale;
  uint32_t w_stride; /* pixels from row to row; 0 means the width */
  uint32_t size_with_stride;
  uint8_t pass_through; /* for rknn_set_io_mem: the data is already as the NPU holds it */
  uint32_t h_stride;    /* rows from plane to plane; 0 means the height */
} rknn_tensor_attr;

/* ---- Contexts ---- */

typedef struct {
  rknn_context ctx;
  int32_t real_model_offset; /* with real_model_size: where the model lies inside a larger file */
  uint32_t real_model_size;
  int32_t model_buffer_fd;
  uint32_t model_buffer_flags;
  uint8_t reserved[112];
} rknn_init_extend;

typedef enum {
  RKNN_NPU_CORE_AUTO = 0,
  RKNN_NPU_CORE_0 = 1,
  RKNN_NPU_CORE_1 = 2,
  RKNN_NPU_CORE_2 = 4,
  RKNN_NPU_CORE_0_1 = 3,
  RKNN_NPU_CORE_0_1_2 = 7,
  RKNN_NPU_CORE_ALL = 0xFFFF,
  RKNN_NPU_CORE_UNDEFINED
} rknn_core_mask;

/* Takes a .rknn or a .npuf file. With a size of 0, `model` is a path. The bytes are copied. */
int rknn_init(rknn_context* context, void* model, uint32_t size, uint32_t flags,
              rknn_init_extend* extend);
/* The new context shares the weights, and may outlive the old one. */
int rknn_dup_context(rknn_context* original, rknn_context* duplicate);
int rknn_destroy(rknn_context context);
int rknn_set_core_mask(rknn_context context, rknn_core_mask mask);
int rknn_set_batch_core_num(rknn_context context, int cores);
/* Only the shapes that the model already has are accepted. */
int rknn_set_input_shape(rknn_context context, rknn_tensor_attr* attr);
int rknn_set_input_shapes(rknn_context context, uint32_t count, rknn_tensor_attr attrs[]);

/* ---- Queries ---- */

typedef enum {
  RKNN_QUERY_IN_OUT_NUM,
  RKNN_QUERY_INPUT_ATTR,
  RKNN_QUERY_OUTPUT_ATTR,
  RKNN_QUERY_PERF_DETAIL,
  RKNN_QUERY_PERF_RUN,
  RKNN_QUERY_SDK_VERSION,
  RKNN_QUERY_MEM_SIZE,
  RKNN_QUERY_CUSTOM_STRING,
  RKNN_QUERY_NATIVE_INPUT_ATTR,
  RKNN_QUERY_NATIVE_OUTPUT_ATTR,
  RKNN_QUERY_NATIVE_NHWC_INPUT_ATTR,
  RKNN_QUERY_NATIVE_NHWC_OUTPUT_ATTR,
  RKNN_QUERY_DEVICE_MEM_INFO,
  RKNN_QUERY_INPUT_DYNAMIC_RANGE,
  RKNN_QUERY_CURRENT_INPUT_ATTR,
  RKNN_QUERY_CURRENT_OUTPUT_ATTR,
  RKNN_QUERY_CURRENT_NATIVE_INPUT_ATTR,
  RKNN_QUERY_CURRENT_NATIVE_OUTPUT_ATTR,
  RKNN_QUERY_CMD_MAX,
  RKNN_QUERY_NATIVE_NC1HWC2_INPUT_ATTR = RKNN_QUERY_NATIVE_INPUT_ATTR,
  RKNN_QUERY_NATIVE_NC1HWC2_OUTPUT_ATTR = RKNN_QUERY_NATIVE_OUTPUT_ATTR
} rknn_query_cmd;

typedef struct {
  uint32_t n_input;
  uint32_t n_output;
} rknn_input_output_num;

typedef struct {
  char* perf_data; /* the context's, until the next such query */
  uint64_t data_len;
} rknn_perf_detail;

typedef struct {
  int64_t run_duration; /* microseconds */
} rknn_perf_run;

typedef struct {
  char api_version[256];
  char drv_version[256];
} rknn_sdk_version;

typedef struct {
  uint32_t total_weight_size;
  uint32_t total_internal_size;
  uint64_t total_dma_allocated_size;
  uint32_t total_sram_size;
  uint32_t free_sram_size;
  uint32_t reserved[10];
} rknn_mem_size;

typedef struct {
  char string[1024];
} rknn_custom_string;

typedef struct {
  uint32_t index;
  uint32_t shape_number;
  rknn_tensor_format fmt;
  char name[RKNN_MAX_NAME_LEN];
  uint32_t dyn_range[RKNN_MAX_DYNAMIC_SHAPE_NUM][RKNN_MAX_DIMS];
  uint32_t n_dims;
} rknn_input_range;

/* `size` is that of the structure at `info`. */
int rknn_query(rknn_context context, rknn_query_cmd command, void* info, uint32_t size);

/* ---- Running ---- */

typedef struct {
  uint32_t index;
  void* buf;
  uint32_t size;
  uint8_t pass_through; /* already normalised and as the NPU holds it; type and fmt are ignored */
  rknn_tensor_type type;
  rknn_tensor_format fmt;
} rknn_input;

typedef struct {
  uint8_t want_float;
  uint8_t is_prealloc; /* buf and size are the caller's; otherwise rknn_outputs_release frees buf */
  uint32_t index;
  void* buf;
  uint32_t size;
} rknn_output;

typedef struct {
  uint64_t frame_id;
  int32_t non_block;
  int32_t timeout_ms;
  int32_t fence_fd;
} rknn_run_extend;

typedef struct {
  uint64_t frame_id;
} rknn_output_extend;

int rknn_inputs_set(rknn_context context, uint32_t count, rknn_input inputs[]);
/* Always returns with the run finished, so rknn_wait has nothing to wait for. */
int rknn_run(rknn_context context, rknn_run_extend* extend);
int rknn_wait(rknn_context context, rknn_run_extend* extend);
/* Outputs are dense, in the order of RKNN_QUERY_OUTPUT_ATTR's dimensions. */
int rknn_outputs_get(rknn_context context, uint32_t count, rknn_output outputs[],
                     rknn_output_extend* extend);
int rknn_outputs_release(rknn_context context, uint32_t count, rknn_output outputs[]);

/* ---- Memory that stays bound to a tensor ---- */

typedef enum {
  RKNN_TENSOR_MEMORY_FLAGS_ALLOC_INSIDE = 1,
  RKNN_TENSOR_MEMORY_FLAGS_FROM_FD,
  RKNN_TENSOR_MEMORY_FLAGS_FROM_PHYS,
  RKNN_TENSOR_MEMORY_FLAGS_UNKNOWN
} rknn_tensor_mem_flags;

typedef enum {
  RKNN_FLAG_MEMORY_FLAGS_DEFAULT = 0,
  RKNN_FLAG_MEMORY_CACHEABLE = 1,
  RKNN_FLAG_MEMORY_NON_CACHEABLE = 2,
  RKNN_FLAG_MEMORY_TRY_ALLOC_SRAM = 4
} rknn_mem_alloc_flags;

typedef enum {
  RKNN_MEMORY_SYNC_TO_DEVICE = 1,
  RKNN_MEMORY_SYNC_FROM_DEVICE,
  RKNN_MEMORY_SYNC_BIDIRECTIONAL
} rknn_mem_sync_mode;

typedef struct {
  void* virt_addr;
  uint64_t phys_addr;
  int32_t fd;
  int32_t offset; /* of the data, from virt_addr */
  uint32_t size;
  uint32_t flags;
  void* priv_data;
} rknn_tensor_mem;

/* These return NULL on failure. The result lives until rknn_destroy_mem, on any context. */
rknn_tensor_mem* rknn_create_mem(rknn_context context, uint32_t size);
rknn_tensor_mem* rknn_create_mem2(rknn_context context, uint64_t size, uint64_t flags);
rknn_tensor_mem* rknn_create_mem_from_fd(rknn_context context, int32_t fd, void* virt_addr,
                                         uint32_t size, int32_t offset);
/* Needs virt_addr. */
rknn_tensor_mem* rknn_create_mem_from_phys(rknn_context context, uint64_t phys_addr,
                                           void* virt_addr, uint32_t size);
/* Always fails: media blocks belong to other chips. */
rknn_tensor_mem* rknn_create_mem_from_mb_blk(rknn_context context, void* block, int32_t offset);
int rknn_destroy_mem(rknn_context context, rknn_tensor_mem* memory);

/* From now on each run reads the input, or writes the output, that `attr` names there, in its type,
 * format and strides. A quantised input in its own type, unless uint8, is taken as normalised. */
int rknn_set_io_mem(rknn_context context, rknn_tensor_mem* memory, rknn_tensor_attr* attr);
/* These check the size, but the context goes on using its own memory. */
int rknn_set_weight_mem(rknn_context context, rknn_tensor_mem* memory);
int rknn_set_internal_mem(rknn_context context, rknn_tensor_mem* memory);
int rknn_mem_sync(rknn_context context, rknn_tensor_mem* memory, rknn_mem_sync_mode mode);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
/* NOLINTEND */
#endif
