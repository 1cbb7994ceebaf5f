add_unit_test(spirv-validate validate.c)

add_unit_test(structurizer-damage damage.c)
target_link_libraries(test-structurizer-damage PRIVATE structurizer-support)

add_test(NAME structurizer-modules COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-modules $<TARGET_FILE:ptx2spv-cli>
                                           $<TARGET_FILE:structurizer-benchmark>)

# Each shader as glslang writes it, with variables, and after spirv-opt, with phis.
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
add_executable(test-structurizer-shaders shaders.c)
target_link_libraries(test-structurizer-shaders PRIVATE harness-launch PkgConfig::CMOCKA)
add_dependencies(test-structurizer-shaders structurizer-shaders)
add_test(NAME structurizer-shaders COMMAND test-structurizer-shaders ${compiled_shaders})
set_tests_properties(structurizer-shaders PROPERTIES LABELS device)
