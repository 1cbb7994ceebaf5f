# What stands in for hardware and for vendors' libraries.
add_subdirectory(cuda)
add_subdirectory(hip)
add_subdirectory(strict ${PROJECT_BINARY_DIR}/tests/strict)
include(radeon-tests.cmake)

add_executable(test-modelled-memory model-tests/faulty.c model-tests/main.c model-tests/rig.c model-tests/working.c)
target_include_directories(test-modelled-memory PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(test-modelled-memory PRIVATE Vulkan::Vulkan)
add_dependencies(test-modelled-memory strict-driver)
add_test(NAME modelled-memory-strict COMMAND ${strict} $<TARGET_FILE:test-modelled-memory>)
set_tests_properties(modelled-memory-strict PROPERTIES LABELS device SKIP_RETURN_CODE 77)
add_radeon_test(modelled-memory gfx1100 test-modelled-memory)
