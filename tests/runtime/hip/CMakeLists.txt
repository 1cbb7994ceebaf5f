add_test(NAME hip-declarations COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-declarations)
set_tests_properties(hip-declarations PROPERTIES SKIP_RETURN_CODE 77)

add_executable(test-hip-runtime runtime.c)
target_link_libraries(test-hip-runtime PRIVATE runtime-fixture)
add_test(NAME hip-runtime COMMAND ${with_driver} radeon-gfx90a $<TARGET_FILE:test-hip-runtime>)
set_tests_properties(hip-runtime PROPERTIES ENVIRONMENT "MOCK_HIP_CHECK_LEAKS=1;PTX2SPV_CACHE=off")
