add_executable(test-integers conformance.c form.c oracle.c video.c)
target_link_libraries(test-integers PRIVATE harness)

add_test(NAME integers-host COMMAND test-integers interp-O0 interp)
add_test(NAME integers-vulkan COMMAND test-integers --every 4 --constants 1 vulkan)
set_tests_properties(integers-vulkan PROPERTIES LABELS device)
