npuforge_library(test_etnaviv
  SOURCES stand_in_etnaviv.cc
  DEPENDS npuforge::test_devices npuforge::vivante_sim)

npuforge_test(vivante
  SOURCES
    channel_groups_test.cc codec_test.cc compiler_test.cc driver_test.cc limits_test.cc
    models_test.cc nb_test.cc networks.cc operators_test.cc recorded_case.cc recorded_test.cc rig.cc
    simulator_test.cc
  USES
    npuforge::cpu npuforge::npy npuforge::test_etnaviv npuforge::test_graphs npuforge::vivante_compile
    npuforge::vivante_driver npuforge::vivante_sim npuforge::vivante_vendor
    nlohmann_json::nlohmann_json)
