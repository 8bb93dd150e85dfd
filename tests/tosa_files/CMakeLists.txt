npuforge_test(tosa_files SOURCES module_test.cc USES npuforge::tosa flatbuffers::flatbuffers)

# Programs through which the Python tests reach the libraries.
foreach(program convert_elements rewrite_tosa)
  add_executable(${program} ${program}.cc)
  target_link_libraries(${program} PRIVATE npuforge::tosa)
  set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
endforeach()
