add_executable(test-integers conformance.c form.c oracle.c video.c)
set_target_properties(test-integers PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(test-integers PRIVATE test-runner)

add_test(NAME integers-host COMMAND test-integers interp-O0 interp)
add_test(NAME integers-vulkan COMMAND test-integers --every 4 --constants 1 vulkan)
set_tests_properties(integers-vulkan PROPERTIES LABELS device)
