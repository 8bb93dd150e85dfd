npuforge_test(llm_model
  SOURCES attention_test.cc checks_test.cc matrix_product_test.cc model_test.cc tiny_packs.cc
  USES npuforge::llm_model npuforge::numeric)
