add_executable(test-matrices conformance.c forms.c product.c rows.c)
target_link_libraries(test-matrices PRIVATE harness m)

add_test(NAME matrices-host COMMAND test-matrices interp-O0 interp lockstep32 lockstep64-O0 lockstep8)
add_test(NAME matrices-vulkan COMMAND test-matrices --every 11 vulkan)
set_tests_properties(matrices-vulkan PROPERTIES LABELS device)
