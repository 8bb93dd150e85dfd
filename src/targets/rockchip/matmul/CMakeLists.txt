npuforge_library(rockchip_matmul
  SOURCES epilogue.cc matrix_product.cc matrix_view.cc product_job.cc weight_layout.cc
  DEPENDS npuforge::runtime
  USES npuforge::rockchip_compile
  TESTS matrix_product_test.cc
  TEST_USES npuforge::rockchip_sim)
