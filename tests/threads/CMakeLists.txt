pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)

# Ordinary tests, which `./dev sanitize-threads` also runs under ThreadSanitizer.
npuforge_test(threads
  SOURCES models_test.cc server_test.cc
  USES npuforge::rockchip_sim npuforge::server npuforge::test_workloads PkgConfig::httplib rknnrt)
