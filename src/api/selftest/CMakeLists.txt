npuforge_library(selftest
  SOURCES
    json.cc layers.cc machine.cc programs.cc rockchip_float.cc rockchip_int8.cc rockchip_works.cc
    rules.cc runner.cc vivante_cases.cc xdna_cases.cc
  EXPORTS selftest.h
  DEPENDS npuforge::run
  USES
    npuforge::compiler npuforge::rockchip_compile npuforge::rockchip_driver npuforge::rockchip_sim
    npuforge::vivante_compile npuforge::vivante_driver npuforge::vivante_sim npuforge::xdna_driver
    npuforge::xdna_sim nlohmann_json::nlohmann_json)
set_property(SOURCE json.cc PROPERTY COMPILE_DEFINITIONS NPUFORGE_VERSION="${PROJECT_VERSION}")
