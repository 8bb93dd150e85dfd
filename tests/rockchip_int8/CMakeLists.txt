npuforge_test(rockchip_int8
  SOURCES fusion_test.cc layers_test.cc limits_test.cc models_test.cc network.cc recorded_test.cc
  USES
    npuforge::cpu npuforge::onnx npuforge::reference
    npuforge::rockchip_compile
    npuforge::rockchip_sim npuforge::rockchip_vendor npuforge::test_graphs)
