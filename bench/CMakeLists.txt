find_package(benchmark REQUIRED)

add_executable(kernels_bench kernels_bench.cc)
target_link_libraries(kernels_bench PRIVATE npuforge::kernels benchmark::benchmark)

add_executable(xdna_bench xdna_bench.cc)
target_link_libraries(xdna_bench PRIVATE npuforge::app_builder npuforge::dataflow)

add_executable(multiply_add_ceiling multiply_add_ceiling.cc)
target_link_libraries(multiply_add_ceiling PRIVATE npuforge::kernels)

add_executable(endurance_bench endurance_bench.cc)
target_link_libraries(endurance_bench PRIVATE npuforge::test_workloads)
