# The test-only libamdhip64 and libhiprtc, and the tests on them. docs/hip.md describes them.

# Code that was compiled under an older shim must go.
set(cache ${PROJECT_BINARY_DIR}/tests/hip-cache)
file(GLOB shim CONFIGURE_DEPENDS shim/*)
add_custom_command(OUTPUT cache-cleared COMMAND ${CMAKE_COMMAND} -E rm -rf ${cache}
                   COMMAND ${CMAKE_COMMAND} -E touch cache-cleared DEPENDS ${shim} compile)
add_custom_target(hip-cache DEPENDS cache-cleared)

# The sanitizers cannot follow the fibers.
foreach(engine host cuda)
    set(folder ${PROJECT_BINARY_DIR}/tests/hip-on-${engine})
    add_library(hip-on-${engine} MODULE mock_hip.c mock_hiprtc.c engine_${engine}.c)
    set_target_properties(hip-on-${engine} PROPERTIES OUTPUT_NAME amdhip64 SUFFIX .so.7 LIBRARY_OUTPUT_DIRECTORY ${folder})
    target_include_directories(hip-on-${engine} PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
    target_compile_definitions(hip-on-${engine} PRIVATE COMPILE_SCRIPT="${CMAKE_CURRENT_SOURCE_DIR}/compile"
                                                        DEFAULT_CACHE="${cache}")
    target_compile_options(hip-on-${engine} PRIVATE -fno-sanitize=all -fcf-protection=none)
    target_link_libraries(hip-on-${engine} PRIVATE ${CMAKE_DL_LIBS})
    add_dependencies(hip-on-${engine} hip-cache)
    add_custom_command(TARGET hip-on-${engine} POST_BUILD
                       COMMAND ${CMAKE_COMMAND} -E create_symlink libamdhip64.so.7 ${folder}/libhiprtc.so.7)
endforeach()
