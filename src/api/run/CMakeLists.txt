npuforge_library(run
  SOURCES
    stream_diff.cc custom_host.cc descriptions.cc disassembly.cc nb.cc port_router.cc program.cc
    rknn.cc session.cc targets.cc
  EXPORTS stream_diff.h element_type.h error.h finding.h nb.h program.h rknn.h session.h tensor_info.h
  USES
    npuforge::cpu npuforge::reference npuforge::rockchip_driver npuforge::rockchip_hw
    npuforge::rockchip_sim npuforge::rockchip_vendor npuforge::vivante_driver npuforge::vivante_sim
    npuforge::vivante_vendor npuforge::xdna_driver
  TESTS port_router_test.cc
  TEST_USES npuforge::test_graphs npuforge::vivante_compile)
target_compile_features(npuforge_run INTERFACE cxx_std_20)
