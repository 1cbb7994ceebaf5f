add_unit_test(cuda-runtime12 runtime12.c)
target_compile_definitions(test-cuda-runtime12 PRIVATE CUDART_MAJOR=12)
target_link_libraries(test-cuda-runtime12 PRIVATE test-fatbins drop-in-cudart12)
set_tests_properties(cuda-runtime12 PROPERTIES LABELS device)

add_executable(cuda-settings settings.c)
target_compile_definitions(cuda-settings PRIVATE CUDART_MAJOR=13)
target_link_libraries(cuda-settings PRIVATE test-fatbins drop-in-cuda)
add_dependencies(cuda-settings drop-in)
add_test(NAME cuda-settings COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/settings.sh $<TARGET_FILE:ptx2spv-cli> $<TARGET_FILE:cuda-settings>)

if(NVCC_PROGRAM)
    execute_process(COMMAND ${NVCC_PROGRAM} --version OUTPUT_VARIABLE nvcc_version)
endif()
if(NOT nvcc_version MATCHES "release 13")
    add_test(NAME cuda-programs COMMAND ${CMAKE_COMMAND} -E echo "skipped: the CUDA programs need nvcc 13")
    set_tests_properties(cuda-programs PROPERTIES SKIP_REGULAR_EXPRESSION skipped)
    return()
endif()

file(REAL_PATH ${NVCC_PROGRAM} real_nvcc)
cmake_path(GET real_nvcc PARENT_PATH toolkit_programs)
find_library(CUDADEVRT_LIBRARY cudadevrt HINTS ${toolkit_programs}/.. PATH_SUFFIXES lib64 lib REQUIRED)
set(built ${CMAKE_CURRENT_BINARY_DIR})
set(nvcc ${NVCC_PROGRAM} -gencode arch=compute_75,code=compute_75 -Xcompiler -fPIC)

# compile_cuda(SOURCE OPTION...): makes the object of that name. CMake links it, so that it gets the sanitizers.
function(compile_cuda source)
    cmake_path(GET source STEM name)
    if(PTX2SPV_KERNELS_FROM)
        set(compiled ${PTX2SPV_KERNELS_FROM}/tests/cuda/${name}.o)
        add_custom_command(OUTPUT ${name}.o DEPENDS ${compiled} COMMAND ${CMAKE_COMMAND} -E copy ${compiled} ${name}.o)
        return()
    endif()
    add_custom_command(OUTPUT ${name}.o DEPENDS programs/${source} DEPFILE ${name}.d
                       COMMAND ${nvcc} -std=c++17 ${ARGN} -MD -MF ${name}.d -c ${CMAKE_CURRENT_SOURCE_DIR}/programs/${source}
                               -o ${built}/${name}.o)
endfunction()

function(add_cuda_program name library)
    add_executable(cuda-${name} ${name}.o ${ARGN})
    set_target_properties(cuda-${name} PROPERTIES OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${built} LINKER_LANGUAGE CXX)
    target_link_libraries(cuda-${name} PRIVATE ${library} Threads::Threads)
    add_dependencies(cuda-${name} drop-in)
endfunction()

compile_cuda(runtime.cu)
compile_cuda(addresses.cu)
compile_cuda(streams.cu)
compile_cuda(algorithms.cu)
compile_cuda(cooperative.cu)
compile_cuda(driver.cpp)
compile_cuda(linked.cu -rdc=true --default-stream per-thread)
compile_cuda(linked_part.cu -rdc=true)
add_custom_command(OUTPUT linked_device.o DEPENDS linked.o linked_part.o
                   COMMAND ${nvcc} -dlink linked.o linked_part.o -o linked_device.o)
add_cuda_program(runtime drop-in-cudart13)
add_cuda_program(streams drop-in-cudart13)
add_cuda_program(addresses "drop-in-cudart13;drop-in-cuda")
add_cuda_program(algorithms drop-in-cudart13)
add_cuda_program(cooperative "drop-in-cudart13;drop-in-cuda")
add_cuda_program(driver drop-in-cuda)
add_cuda_program(linked "${CUDADEVRT_LIBRARY};drop-in-cudart13" linked_part.o linked_device.o)

set(exec $<TARGET_FILE:ptx2spv-cli> exec)
add_test(NAME cuda-runtime COMMAND ${exec} ${built}/runtime)
add_test(NAME cuda-runtime-strict COMMAND ${strict} ${exec} ${built}/runtime)
add_test(NAME cuda-driver COMMAND ${exec} ${built}/driver)
add_test(NAME cuda-linked COMMAND ${exec} ${built}/linked)
add_test(NAME cuda-algorithms COMMAND ${exec} ${built}/algorithms --no-sort)
set_tests_properties(cuda-runtime cuda-runtime-strict cuda-driver cuda-linked cuda-algorithms PROPERTIES LABELS device)
set_tests_properties(cuda-runtime-strict PROPERTIES SKIP_RETURN_CODE 77)
set_tests_properties(cuda-linked PROPERTIES PASS_REGULAR_EXPRESSION "the answer is 42\nthe answer is 42\n$")

add_test(NAME cuda-algorithms-interpreted COMMAND ${exec} --backend interp ${built}/algorithms)
add_test(NAME cuda-runtime-two-devices COMMAND ${exec} --backend interp ${built}/runtime)
set_tests_properties(cuda-runtime-two-devices PROPERTIES ENVIRONMENT CUDA_VISIBLE_DEVICES=0,1)

# add_addresses_test(NAME ENVIRONMENT FEATURES COMMAND...): two devices, unless ENVIRONMENT hides one. They must
# have those features and no others.
function(add_addresses_test name environment features)
    add_test(NAME cuda-addresses-${name} COMMAND ${ARGN} ${built}/addresses ${features})
    set_tests_properties(cuda-addresses-${name} PROPERTIES SKIP_RETURN_CODE 77
                         ENVIRONMENT "CUDA_VISIBLE_DEVICES=0,1;STRICT_DEVICES=2;RADEON_DEVICES=2;MOCK_HIP_DEVICES=2;${environment}")
endfunction()
set(on_radeon ${with_driver} radeon-gfx1100 ${exec})
add_addresses_test(interpreted "" "unified;virtual;large" ${exec} --backend interp)
add_addresses_test(lavapipe "" "unified;virtual;large" ${exec})
add_addresses_test(strict "" "unified;virtual;large" ${strict} ${exec})
add_addresses_test(strict-mesa26.1 STRICT_MEMORY=mesa26.1 "unified;virtual;large" ${strict} ${exec})
add_addresses_test(strict-mesa25 STRICT_MEMORY=mesa25 large ${strict} ${exec})
add_addresses_test(strict-plain STRICT_MEMORY=plain "" ${strict} ${exec})
add_addresses_test(strict-unseen-imports STRICT_MEMORY=unseen-imports "virtual;large" ${strict} ${exec})
add_addresses_test(strict-lost STRICT_MEMORY=fatal-binding "" ${strict} ${exec})
add_addresses_test(strict-turned-off PTX2SPV_PLAIN_ADDRESSES=1 "" ${strict} ${exec})
add_addresses_test(radeon "" "unified;virtual;large;losable" ${on_radeon})
add_addresses_test(radeon-mesa25 RADEON_MEMORY=mesa25 large ${on_radeon})
add_addresses_test(radeon-unseen-imports RADEON_MEMORY=unseen-imports "virtual;large" ${on_radeon})
set(alone CUDA_VISIBLE_DEVICES=0)
add_addresses_test(radeon-alone ${alone} "unified;virtual;large" ${on_radeon})
add_addresses_test(radeon-alone-mesa25 "${alone};RADEON_MEMORY=mesa25" "unified;large" ${on_radeon})
add_addresses_test(radeon-alone-plain "${alone};RADEON_MEMORY=plain" unified ${on_radeon})
add_addresses_test(radeon-alone-uncached "${alone};PTX2SPV_HIDE_FEATURES=deviceCoherentMemory" "unified;virtual;large" ${on_radeon})
add_addresses_test(hip MOCK_HIP_FAULTS=access_from_start "unified;virtual;large" ${on_radeon} --backend hip)
add_addresses_test(hip-own MOCK_HIP_FAULTS=pinned_elsewhere,lost_mappings large ${on_radeon} --backend hip)
set_tests_properties(cuda-addresses-radeon cuda-addresses-radeon-mesa25 cuda-addresses-radeon-unseen-imports
                     cuda-addresses-radeon-alone cuda-addresses-radeon-alone-mesa25 cuda-addresses-radeon-alone-plain
                     cuda-addresses-radeon-alone-uncached
                     PROPERTIES LABELS radv)
add_addresses_test(causes STRICT_MEMORY=plain "" ${strict} ${exec})
set_tests_properties(cuda-addresses-causes PROPERTIES PASS_REGULAR_EXPRESSION
                     "Replay., so managed memory is not.*5368709120 bytes[^\n]*Replay.*no virtual memory[^\n]*Replay")
set_tests_properties(cuda-addresses-lavapipe cuda-addresses-strict PROPERTIES LABELS device)

add_test(NAME cuda-on-hip COMMAND ${with_driver} radeon-gfx1100 ${exec} --backend hip ${built}/driver)
add_test(NAME cuda-on-radv COMMAND ${with_driver} radeon-gfx1100 ${exec} ${built}/runtime)
set_tests_properties(cuda-on-hip cuda-on-radv PROPERTIES ENVIRONMENT PTX2SPV_CACHE=off)
# Its caches read whole lines round registered host memory, which AddressSanitizer would report.
set_tests_properties(cuda-on-radv PROPERTIES LABELS radv)

add_test(NAME cuda-streams COMMAND ${exec} ${built}/streams real-time)
add_test(NAME cuda-streams-strict COMMAND ${strict} ${exec} ${built}/streams)
add_test(NAME cuda-exit COMMAND sh -c "\"$@\"; echo status $?" - ${exec} ${built}/streams exit)
set_tests_properties(cuda-streams cuda-streams-strict cuda-exit PROPERTIES LABELS device SKIP_RETURN_CODE 77)
set_tests_properties(cuda-exit PROPERTIES PASS_REGULAR_EXPRESSION
                     "from a kernel that ended\na destructor got cudaErrorCudartUnloading\nstatus 42\n$")

add_test(NAME cuda-cooperative-strict COMMAND ${strict} ${exec} ${built}/cooperative)
add_test(NAME cuda-cooperative-interpreted COMMAND ${exec} --backend interp ${built}/cooperative)
add_test(NAME cuda-cooperative-on-radv COMMAND ${with_driver} radeon-gfx1030 ${exec} ${built}/cooperative)
set_tests_properties(cuda-cooperative-strict PROPERTIES LABELS device SKIP_RETURN_CODE 77)
set_tests_properties(cuda-cooperative-on-radv PROPERTIES LABELS radv ENVIRONMENT PTX2SPV_CACHE=off)

add_test(NAME cuda-programs COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/programs.sh $<TARGET_FILE:ptx2spv-cli> ${NVCC_PROGRAM} ${built})

add_test(NAME cuda-declarations COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/declarations.sh ${toolkit_programs}/../include)
