# The kernel test harness, and what it needs made from each .cu file.

find_program(CLANG_PROGRAM clang REQUIRED)
set(nvcc ${NVCC_PROGRAM})
if(NOT NVCC_PROGRAM)
    set(nvcc "")
    message(NOTICE "nvcc was not found, so the CUDA test kernels go through clang alone")
endif()

set(PTX2SPV_KERNELS_FROM "" CACHE PATH "Another build of this source, whose compiled CUDA tests this one uses")
set(compiled_root ${PROJECT_BINARY_DIR}/kernels)
file(GLOB cuda_headers CONFIGURE_DEPENDS cuda/*.cuh ${PROJECT_SOURCE_DIR}/shaders/cuda/*.cuh)
file(GLOB twin_headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/shaders/twins/*.glsl)
file(GLOB twins CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/shaders/twins/*.comp)
file(GLOB_RECURSE cuda_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/shaders/kernels/*.cu
     ${PROJECT_SOURCE_DIR}/tests/kernels/*.cu faulty/*.cu)
if(PTX2SPV_KERNELS_FROM)
    set(compiled_root ${PTX2SPV_KERNELS_FROM}/kernels)
    set(cuda_sources "")
endif()
foreach(source ${cuda_sources})
    cmake_path(GET source STEM name)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME family)
    set(twin ${PROJECT_SOURCE_DIR}/shaders/twins/${name}.comp)
    if(NOT family MATCHES "^(kernels|warps)$" OR NOT twin IN_LIST twins)
        set(twin "")
    endif()
    add_custom_command(
        OUTPUT ${compiled_root}/${family}/${name}/complete
        COMMAND ${CMAKE_COMMAND} -E env CLANG=${CLANG_PROGRAM} NVCC=${nvcc} GLSLANG=${GLSLANG_PROGRAM}
                HOST_CXX=${CMAKE_CXX_COMPILER} ${CMAKE_CURRENT_SOURCE_DIR}/compile-cuda ${source}
                ${compiled_root}/${family}/${name} ${twin}
        DEPENDS ${source} ${twin} ${twin_headers} ${cuda_headers} compile-cuda
        COMMENT "Compiling the CUDA test ${family}/${name}"
        VERBATIM)
    list(APPEND compiled_kernels ${compiled_root}/${family}/${name}/complete)
endforeach()
add_custom_target(compiled-kernels DEPENDS ${compiled_kernels})

# The steps of running a kernel, for any test. The library harness has the rest.
add_library(harness-launch STATIC launch.c)
target_link_libraries(harness-launch PUBLIC ptx2spv)

add_library(harness STATIC capture.c executor_cuda.c executor_library.c images.c number.c play.c reader.c runner.c
            test_file.c values.c worst_device.c)
target_compile_definitions(harness PUBLIC _DEFAULT_SOURCE COMPILED_KERNELS="${compiled_root}")
target_link_libraries(harness PUBLIC harness-launch m ${CMAKE_DL_LIBS})

# The target kernel-test is the program with all that it reads. kernel-test-program alone is enough for .ptx tests.
add_executable(kernel-test-program kernel_test.c supervise.c translate.c worker.c)
set_target_properties(kernel-test-program PROPERTIES OUTPUT_NAME kernel-test)
target_link_libraries(kernel-test-program PRIVATE harness)
add_custom_target(kernel-test ALL)
add_dependencies(kernel-test kernel-test-program compiled-kernels)

add_executable(time-limit supervise.c time_limit.c)

add_test(NAME harness COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/self-test $<TARGET_FILE:kernel-test-program>
                              $<TARGET_FILE:time-limit>)
