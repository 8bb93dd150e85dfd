npuforge_test(selftest
  SOURCES plain_vivante.cc selftest_test.cc
  USES
    npuforge::selftest npuforge::test_amdxdna npuforge::test_etnaviv npuforge::test_rk3588)
