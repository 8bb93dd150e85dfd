npuforge_library(test_workloads
  SOURCES rknnrt_workloads.cc workloads.cc
  DEPENDS npuforge::test_devices
  USES
    npuforge::app_builder npuforge::cpu npuforge::rockchip_compile npuforge::rockchip_driver
    npuforge::rockchip_matmul npuforge::run npuforge::test_amdxdna npuforge::test_etnaviv
    npuforge::test_graphs npuforge::test_rk3588 npuforge::vivante_compile npuforge::vivante_driver
    rknnrt)

npuforge_test(endurance SOURCES failures_test.cc memory_test.cc USES npuforge::test_workloads)
