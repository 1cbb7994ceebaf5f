# The test-only libamdhip64 and libhiprtc, and the tests on them. docs/hip.md describes them.

find_program(HIP_CLANG NAMES clang-22 clang-21 clang-20 clang-19 clang-18)
set(compiler_host ${HIP_CLANG})
set(compiler_cuda ${NVCC_PROGRAM})

# Code that was compiled under an older shim must go.
set(cache ${PROJECT_BINARY_DIR}/tests/hip-cache)
file(GLOB shim CONFIGURE_DEPENDS shim/*)
add_custom_command(OUTPUT cache-cleared COMMAND ${CMAKE_COMMAND} -E rm -rf ${cache}
                   COMMAND ${CMAKE_COMMAND} -E touch cache-cleared DEPENDS ${shim} compile)
add_custom_target(hip-cache DEPENDS cache-cleared)

# The sanitizers cannot follow the fibers.
foreach(engine host cuda)
    set(folder ${PROJECT_BINARY_DIR}/tests/hip-on-${engine})
    add_library(hip-on-${engine} MODULE mock_hip.c mock_hiprtc.c mock_memory.c engine_${engine}.c)
    set_target_properties(hip-on-${engine} PROPERTIES OUTPUT_NAME amdhip64 SUFFIX .so.7 LIBRARY_OUTPUT_DIRECTORY ${folder})
    target_include_directories(hip-on-${engine} PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
    target_compile_definitions(hip-on-${engine} PRIVATE COMPILE_SCRIPT="${CMAKE_CURRENT_SOURCE_DIR}/compile"
                                                        COMPILER="${compiler_${engine}}" DEFAULT_CACHE="${cache}")
    target_compile_options(hip-on-${engine} PRIVATE -fno-sanitize=all -fcf-protection=none)
    target_link_libraries(hip-on-${engine} PRIVATE ${CMAKE_DL_LIBS})
    add_dependencies(hip-on-${engine} hip-cache)
    add_custom_command(TARGET hip-on-${engine} POST_BUILD
                       COMMAND ${CMAKE_COMMAND} -E create_symlink libamdhip64.so.7 ${folder}/libhiprtc.so.7)
endforeach()

add_test(NAME hip-declarations COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-declarations)
set_tests_properties(hip-declarations PROPERTIES SKIP_RETURN_CODE 77)

foreach(name lockstep runtime)
    add_unit_test(hip-${name} ${name}.c ../runtime/fixture.c)
    add_dependencies(test-hip-${name} hip-on-host)
endforeach()

# add_hip_test(NAME KERNEL_TEST_ARGUMENT...): these are a sample, and tools/hip-check runs everything.
function(add_hip_test name)
    add_test(NAME hip-${name} COMMAND kernel-test-program ${ARGN} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/tests/kernels)
endfunction()

set(ordinary ${PROJECT_SOURCE_DIR}/shaders/kernels)
add_hip_test(both-levels --on hip hip)
add_hip_test(32-lanes --on hip --optimized atomics launch memory services/printf.cu services/trap.ptx floats/rounding.ptx
             integer/division_by_zero.ptx ${ordinary}/half_filter.cu warps/reductions.ptx warps/polled_flag.cu)
add_hip_test(64-lanes --on hip --optimized --hip-device 1 warps/contended_lock.cu warps/match.ptx warps/reductions.ptx
             warps/shuffle_modes.ptx warps/votes.ptx warps/named_barriers.ptx warps/loops_that_meet.cu)
add_hip_test(processors --on hsaco warps/reductions.ptx special/machine_registers.ptx hip/parameter_layout.ptx)
add_hip_test(gfx1100 --on gfx1100 hip/names.ptx memory/access_forms.ptx ${ordinary}/half_filter.cu)
add_hip_test(nvcc --on hip --optimized hip/parameter_layout.ptx warps/votes.ptx)
add_test(NAME hip-cli COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/cli.sh $<TARGET_FILE:ptx2spv-cli>
                              $<TARGET_FILE_DIR:hip-on-host> ${HIP_CLANG})

set_tests_properties(hip-lockstep hip-runtime hip-both-levels hip-32-lanes hip-64-lanes PROPERTIES ENVIRONMENT
                     "LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/tests/hip-on-host;MOCK_HIP_CHECK_LEAKS=1;PTX2SPV_CACHE=off")
set_tests_properties(hip-processors hip-gfx1100 PROPERTIES ENVIRONMENT PTX2SPV_CLANG=${HIP_CLANG})
# The PTX that nvcc makes of the HIP source runs on our own libcuda, on the interpreter.
set_tests_properties(hip-nvcc PROPERTIES ENVIRONMENT
    "LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/tests/hip-on-cuda:${PROJECT_BINARY_DIR}/lib/ptx2spv;PTX2SPV_BACKEND=interp")

if(NOT HIP_CLANG)
    message(NOTICE "clang 18 or later was not found, so the tests of HIP are disabled")
    set_tests_properties(hip-lockstep hip-runtime hip-both-levels hip-32-lanes hip-64-lanes hip-processors hip-gfx1100
                         hip-cli PROPERTIES DISABLED TRUE)
endif()
if(NOT NVCC_PROGRAM)
    set_tests_properties(hip-nvcc PROPERTIES DISABLED TRUE)
endif()
