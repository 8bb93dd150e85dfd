pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET GLOBAL libxxhash)
# Only for the kernel's declarations; nothing of the library is linked.
pkg_check_modules(drm REQUIRED libdrm)

npuforge_library(runtime
  SOURCES
    address_allocator.cc drm_node.cc memory_image.cc npuf_reader.cc npuf_writer.cc program.cc
    session.cc simulated_device.cc simulated_memory.cc surveying.cc system_calls.cc
  EXPORTS finding.h
  DEPENDS npuforge::ir
  USES PkgConfig::xxhash
  TESTS runtime_test.cc
  TEST_USES npuforge::test_graphs)
npuforge_schema(runtime npuf.fbs)
target_include_directories(npuforge_runtime SYSTEM PRIVATE ${drm_INCLUDE_DIRS})
