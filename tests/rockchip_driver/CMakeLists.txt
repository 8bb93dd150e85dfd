npuforge_library(test_rk3588
  SOURCES stand_in_rk3588.cc stand_in_rknpu.cc stand_in_rocket.cc
  DEPENDS npuforge::rockchip_sim npuforge::test_devices)

npuforge_test(rockchip_driver
  SOURCES
    copy_job.cc disassembler_test.cc driver_test.cc matmul_test.cc models_test.cc
    survey_test.cc
  USES
    npuforge::rockchip_compile npuforge::rockchip_driver npuforge::rockchip_matmul
    npuforge::rockchip_sim npuforge::rockchip_vendor npuforge::test_graphs npuforge::test_rk3588)
