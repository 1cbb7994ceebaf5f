add_library(structurizer-support STATIC device.c graphs.c program.c spirv_program.c write_text.c)
target_include_directories(structurizer-support PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR})
target_link_libraries(structurizer-support PUBLIC ptx2spv)

function(add_structurizer_program name source)
    add_executable(${name} ${source})
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
    target_link_libraries(${name} PRIVATE structurizer-support ${ARGN})
endfunction()

add_structurizer_program(structurizer-benchmark benchmark.c)

add_structurizer_program(check-graphs check_graphs.c)
add_test(NAME structurizer-small-graphs COMMAND check-graphs small 3)
add_test(NAME structurizer-random-graphs COMMAND check-graphs random 500)
add_test(NAME structurizer-device-graphs COMMAND check-graphs device 12)

foreach(name shapes damage translation)
    add_unit_test(structurizer-${name} ${name}.c)
    target_link_libraries(test-structurizer-${name} PRIVATE structurizer-support)
endforeach()

add_test(NAME structurizer-modules COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-modules $<TARGET_FILE:ptx2spv-cli>
                                           $<TARGET_FILE:structurizer-benchmark>)

# Each shader as glslang writes it, with variables, and after spirv-opt, with phis.
find_program(GLSLANG_PROGRAM NAMES glslang glslangValidator REQUIRED)
find_program(SPIRV_OPT_PROGRAM spirv-opt REQUIRED)
file(GLOB shaders CONFIGURE_DEPENDS shaders/*.comp)
foreach(shader ${shaders})
    cmake_path(GET shader STEM name)
    set(stem ${CMAKE_CURRENT_BINARY_DIR}/${name})
    add_custom_command(
        OUTPUT ${stem}.spv ${stem}.optimized.spv
        COMMAND ${GLSLANG_PROGRAM} --quiet --target-env vulkan1.2 -g ${shader} -o ${stem}.spv
        COMMAND ${SPIRV_OPT_PROGRAM} -O ${stem}.spv -o ${stem}.optimized.spv
        DEPENDS ${shader} shaders/common.glsl
        VERBATIM)
    list(APPEND compiled_shaders ${stem}.spv ${stem}.optimized.spv)
endforeach()
add_custom_target(structurizer-shaders DEPENDS ${compiled_shaders})
add_structurizer_program(test-structurizer-shaders shaders.c PkgConfig::CMOCKA)
add_dependencies(test-structurizer-shaders structurizer-shaders)
add_test(NAME structurizer-shaders COMMAND test-structurizer-shaders ${compiled_shaders})

set_tests_properties(structurizer-device-graphs structurizer-shaders PROPERTIES LABELS device)
