# A libamdhip64 and a libhiprtc on top of libcuda. The virtual Radeon builds the same libamdhip64 with its own engine.

set(folder ${PROJECT_BINARY_DIR}/tests/hip-on-cuda)
add_library(hip-on-cuda MODULE mock_hip.c mock_hiprtc.c mock_memory.c engine_cuda.c)
set_target_properties(hip-on-cuda PROPERTIES OUTPUT_NAME amdhip64 SUFFIX .so.7 LIBRARY_OUTPUT_DIRECTORY ${folder})
target_include_directories(hip-on-cuda PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(hip-on-cuda PRIVATE COMPILE_SCRIPT="${CMAKE_CURRENT_SOURCE_DIR}/compile"
                           COMPILER="${NVCC_PROGRAM}" DEFAULT_CACHE="${PROJECT_BINARY_DIR}/tests/hip-cache")
target_link_libraries(hip-on-cuda PRIVATE ${CMAKE_DL_LIBS})
add_custom_command(TARGET hip-on-cuda POST_BUILD
                   COMMAND ${CMAKE_COMMAND} -E create_symlink libamdhip64.so.7 ${folder}/libhiprtc.so.7)

# The PTX that nvcc makes of the HIP source runs on our own libcuda, on the interpreter.
add_test(NAME hip-nvcc COMMAND kernel-test-program --on hip --optimized hip/parameter_layout.ptx warps/votes.ptx
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/tests/kernels)
set_tests_properties(hip-nvcc PROPERTIES ENVIRONMENT
                     "LD_LIBRARY_PATH=${folder}:${PROJECT_BINARY_DIR}/lib/ptx2spv;PTX2SPV_BACKEND=interp")
if(NOT NVCC_PROGRAM)
    set_tests_properties(hip-nvcc PROPERTIES DISABLED TRUE)
endif()
