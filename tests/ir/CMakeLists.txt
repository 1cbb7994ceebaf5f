# Each .ir file under tests/, at any depth, is a test of the passes that it names.
add_unit_test(ir pass_test.c)
target_compile_definitions(test-ir PRIVATE TESTS_FOLDER="${PROJECT_SOURCE_DIR}/tests")

add_unit_test(float-environment float_environment.c)
target_link_libraries(test-float-environment PRIVATE m)
