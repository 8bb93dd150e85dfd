npuforge_test(rockchip_driver
  SOURCES
    copy_job.cc disassembler_test.cc driver_test.cc matmul_test.cc models_test.cc
    stand_in_rk3588.cc stand_in_rknpu.cc stand_in_rocket.cc survey_test.cc
  USES
    npuforge::rockchip_compile npuforge::rockchip_driver npuforge::rockchip_matmul
    npuforge::rockchip_sim npuforge::rockchip_vendor npuforge::test_devices npuforge::test_graphs)
