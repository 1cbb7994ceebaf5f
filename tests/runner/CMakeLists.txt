add_library(test-runner STATIC runner.c)
target_include_directories(test-runner PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR})
target_link_libraries(test-runner PUBLIC ptx2spv)
