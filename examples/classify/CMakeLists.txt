add_executable(classify classify.cc)
target_link_libraries(classify PRIVATE npuforge::compile npuforge::io)

if(NPUFORGE_TESTS)
  add_dependencies(unit_tests classify)
  set(digits "${PROJECT_SOURCE_DIR}/examples/digits")
  add_test(NAME examples.classify
    COMMAND classify "${digits}/digits.tflite" "${digits}/seven.png" "${digits}/labels.txt")
  set_tests_properties(examples.classify PROPERTIES PASS_REGULAR_EXPRESSION "^seven ")
endif()
