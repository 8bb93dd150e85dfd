npuforge_library(calibrate
  SOURCES
    calibrate.cc calibrator.cc cost.cc equalization.cc float_graph.cc insertion.cc json.cc plan.cc
    probe.cc ranges.cc sensitivity.cc statistics.cc weights.cc
  EXPORTS calibrate.h
  DEPENDS npuforge::compare
  USES npuforge::compiler npuforge::reference npuforge::vivante_hw nlohmann_json::nlohmann_json)
