set(compat "${PROJECT_BINARY_DIR}/compat")

npuforge_library(rknnrt_core
  SOURCES
    attributes.cc boundary.cc context.cc conversion.cc core_assignment.cc custom_operators.cc
    environment.cc loaded_model.cc matmul_context.cc matmul_operands.cc queries.cc tensor_memory.cc
  DEPENDS npuforge::kernels npuforge::rockchip_matmul npuforge::run npuforge::runtime
  USES npuforge::rockchip_hw nlohmann_json::nlohmann_json PkgConfig::xxhash)
target_include_directories(npuforge_rknnrt_core PUBLIC include)
target_compile_definitions(npuforge_rknnrt_core PRIVATE NPUFORGE_VERSION="${PROJECT_VERSION}")

add_library(rknnrt SHARED entry_points.cc matmul_entry_points.cc)
target_link_libraries(rknnrt PRIVATE npuforge::rknnrt_core)
target_include_directories(rknnrt INTERFACE "${compat}/include")
target_link_options(rknnrt PRIVATE
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
# A sanitizer's runtime is in the program that loads the library.
if(NOT NPUFORGE_SANITIZERS)
  target_link_options(rknnrt PRIVATE LINKER:--no-undefined)
endif()
set_target_properties(rknnrt PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${compat}" LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
foreach(header rknn_api.h rknn_custom_op.h rknn_matmul_api.h)
  configure_file(include/${header} "${compat}/include/${header}" COPYONLY)
endforeach()
