# What stands in for hardware and for vendors' libraries.
add_subdirectory(cuda)
add_subdirectory(hip)
add_subdirectory(strict ${PROJECT_BINARY_DIR}/tests/strict)
include(radeon-tests.cmake)
