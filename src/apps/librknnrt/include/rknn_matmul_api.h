/* Matrix products in npuforge's librknnrt.so: C[M, N] = A[M, K] x B[K, N]. Names, values and
 * layouts are those that programs written for Rockchip's library expect. See docs/matmul.md.
 *
 * Memory comes from the rknn_create_mem functions of rknn_api.h. Results, errors and threads are as
 * there. */
#ifndef NPUFORGE_RKNN_MATMUL_API_H
#define NPUFORGE_RKNN_MATMUL_API_H

/* NOLINTBEGIN: C, with names that are not ours to choose. */
#include "rknn_api.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef rknn_context rknn_matmul_ctx;

/* A, B and C in turn. Those with INT4 are refused. */
#define NPUFORGE_MATMUL_TYPES(X)           \
  X(RKNN_FLOAT16_MM_FLOAT16_TO_FLOAT32, 1) \
  X(RKNN_INT8_MM_INT8_TO_INT32, 2)         \
  X(RKNN_INT8_MM_INT8_TO_INT8, 3)          \
  X(RKNN_FLOAT16_MM_FLOAT16_TO_FLOAT16, 4) \
  X(RKNN_FLOAT16_MM_INT8_TO_FLOAT32, 5)    \
  X(RKNN_FLOAT16_MM_INT8_TO_FLOAT16, 6)    \
  X(RKNN_FLOAT16_MM_INT4_TO_FLOAT32, 7)    \
  X(RKNN_FLOAT16_MM_INT4_TO_FLOAT16, 8)    \
  X(RKNN_INT8_MM_INT8_TO_FLOAT32, 9)       \
  X(RKNN_INT4_MM_INT4_TO_INT16, 10)        \
  X(RKNN_INT8_MM_INT4_TO_INT32, 11)        \
  X(RKNN_FLOAT16_MM_INT4_TO_BFLOAT16, 12)  \
  X(RKNN_INT8_MM_INT4_TO_FLOAT16, 15)

#define NPUFORGE_ENUMERATOR(name, code) name = code,
typedef enum { NPUFORGE_MATMUL_TYPES(NPUFORGE_ENUMERATOR) } rknn_matmul_type;
#undef NPUFORGE_ENUMERATOR

static inline const char* get_matmul_type_string(rknn_matmul_type type) {
#define NPUFORGE_SPELLING(name, code) \
  if (type == name) return #name;
  NPUFORGE_MATMUL_TYPES(NPUFORGE_SPELLING)
#undef NPUFORGE_SPELLING
  return "UNKNOWN";
}
#undef NPUFORGE_MATMUL_TYPES

typedef enum {
  /* Row by row. */
  RKNN_MM_LAYOUT_NORM,
  /* A and C are [columns / n][M][n], with n elements in 16 bytes. B is [N / g][K / 32][g][32], with
   * a g of 32 if A is int8 and else 16, for each 8192 of K in turn. Sizes round up. */
  RKNN_MM_LAYOUT_NATIVE,
  /* Of B alone: [N][K]. */
  RKNN_MM_LAYOUT_TP_NORM
} rknn_matmul_layout;

typedef enum {
  RKNN_QUANT_TYPE_PER_LAYER_SYM,
  RKNN_QUANT_TYPE_PER_LAYER_ASYM,
  RKNN_QUANT_TYPE_PER_CHANNEL_SYM,
  RKNN_QUANT_TYPE_PER_CHANNEL_ASYM,
  RKNN_QUANT_TYPE_PER_GROUP_SYM,
  RKNN_QUANT_TYPE_PER_GROUP_ASYM
} rknn_matmul_quant_type;

typedef struct rknn_matmul_info_t {
  int32_t M; /* none of the three needs an alignment */
  int32_t K;
  int32_t N;
  rknn_matmul_type type;
  int16_t B_layout;     /* a rknn_matmul_layout */
  int16_t B_quant_type; /* a rknn_matmul_quant_type */
  int16_t AC_layout;
  int16_t AC_quant_type;   /* per layer */
  int32_t iommu_domain_id; /* ignored */
  int16_t group_size;      /* rows of B that share a scale, if that is per group */
  int8_t reserved[34];
} rknn_matmul_info;

typedef struct {
  int32_t M;
  int32_t K;
  int32_t N;
} rknn_matmul_shape;

typedef struct {
  char name[RKNN_MAX_NAME_LEN]; /* "A", "B" or "C" */
  uint32_t n_dims;
  uint32_t dims[RKNN_MAX_DIMS];
  uint32_t size; /* bytes */
  rknn_tensor_type type;
} rknn_matmul_tensor_attr;

typedef struct {
  rknn_matmul_tensor_attr A;
  rknn_matmul_tensor_attr B;
  rknn_matmul_tensor_attr C;
} rknn_matmul_io_attr;

/* real value = scale * (stored value - zp). A and C have one of each. B has one, N, or
 * [N][K / group_size]. A length of 0 stands for a scale of 1 or a zp of 0. */
typedef struct {
  char name[RKNN_MAX_NAME_LEN];
  float* scale;
  int32_t scale_len;
  int32_t* zp;
  int32_t zp_len;
} rknn_quant_params;

/* Fills `io_attr`. */
int rknn_matmul_create(rknn_matmul_ctx* context, rknn_matmul_info* info,
                       rknn_matmul_io_attr* io_attr);
/* Ignores M, K and N of `info`, and fills one of `io_attrs` for each shape. The first is current.
 */
int rknn_matmul_create_dynamic_shape(rknn_matmul_ctx* context, rknn_matmul_info* info, int count,
                                     rknn_matmul_shape shapes[], rknn_matmul_io_attr io_attrs[]);
/* One of those that the context was made with. */
int rknn_matmul_set_dynamic_shape(rknn_matmul_ctx context, rknn_matmul_shape* shape);
int rknn_matmul_destroy(rknn_matmul_ctx context);

int rknn_matmul_set_core_mask(rknn_matmul_ctx context, rknn_core_mask mask);
/* Each run reads what A and B hold by then. If B's memory is destroyed, its last values stay. */
int rknn_matmul_set_io_mem(rknn_matmul_ctx context, rknn_tensor_mem* memory,
                           rknn_matmul_tensor_attr* attr);
/* For a matrix of int8. The arrays are copied. */
int rknn_matmul_set_quant_params(rknn_matmul_ctx context, rknn_quant_params* params);
/* Gives the largest scale of B: of those in `params`, or if it has none, of those that were set.
 * That times the scale of A is the scale of an int32 C. */
int rknn_matmul_get_quant_params(rknn_matmul_ctx context, rknn_quant_params* params, float* scale);
/* Returns when C is written. */
int rknn_matmul_run(rknn_matmul_ctx context);

/* `normal` is [K][N], whatever the layout in `info`. `native` needs room for the padding. */
int rknn_B_normal_layout_to_native_layout(void* normal, void* native, int K, int N,
                                          rknn_matmul_info* info);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
/* NOLINTEND */
#endif
