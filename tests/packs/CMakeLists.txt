npuforge_test(packs SOURCES pack_test.cc tiles_test.cc USES npuforge::llm_pack npuforge::numeric)
