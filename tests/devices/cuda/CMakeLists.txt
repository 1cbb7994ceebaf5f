# A libcuda on top of the interpreter, which tests the harness's path to NVIDIA's driver.
find_path(CUDA_HEADERS cuda.h PATHS /usr/local/cuda/include)
if(CUDA_HEADERS)
    add_library(mock-cuda MODULE mock_cuda.c)
    set_target_properties(mock-cuda PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY
                                               ${PROJECT_BINARY_DIR}/tests/mock)
    target_include_directories(mock-cuda SYSTEM PRIVATE ${CUDA_HEADERS})
    target_link_libraries(mock-cuda PRIVATE ptx2spv)
    add_test(NAME harness-cuda COMMAND kernel-test-program --on cuda shaders/kernels WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(harness-cuda PROPERTIES ENVIRONMENT LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/tests/mock)
else()
    add_test(NAME harness-cuda COMMAND ${CMAKE_COMMAND} -E echo "skipped: the mock libcuda needs the toolkit's cuda.h")
    set_tests_properties(harness-cuda PROPERTIES SKIP_REGULAR_EXPRESSION skipped)
endif()
