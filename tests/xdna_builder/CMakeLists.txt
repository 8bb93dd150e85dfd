npuforge_test(xdna_builder SOURCES builder_test.cc USES npuforge::app_builder npuforge::dataflow)
