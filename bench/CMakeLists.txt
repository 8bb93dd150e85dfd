find_package(benchmark REQUIRED)

add_executable(kernels_bench kernels_bench.cc)
target_link_libraries(kernels_bench PRIVATE npuforge::kernels benchmark::benchmark)

add_executable(xdna_bench xdna_bench.cc)
target_link_libraries(xdna_bench PRIVATE npuforge::app_builder npuforge::dataflow)
