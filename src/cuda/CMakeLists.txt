# The drop-in libraries. They live in a directory of their own, which only 'ptx2spv exec' puts on the search path.
set(drop_in_directory ${CMAKE_INSTALL_LIBDIR}/ptx2spv)

# add_drop_in(TARGET NAME VERSION FOLDER): libNAME.so.VERSION from the folder's sources. Each line of the folder's
# per-thread.txt is a second name for a call, which programs compiled with --default-stream per-thread use.
function(add_drop_in target name version folder)
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c)
    add_library(${target} SHARED ${sources})
    set_target_properties(${target} PROPERTIES
        OUTPUT_NAME ${name} SUFFIX .so.${version} BUILD_RPATH $ORIGIN INSTALL_RPATH $ORIGIN
        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${drop_in_directory})
    target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
    target_link_libraries(${target} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${folder}/per-thread.txt)
    file(STRINGS ${folder}/per-thread.txt lines REGEX "^[a-z_]")
    set(aliases "")
    foreach(line IN LISTS lines)
        if(line MATCHES "^(([A-Za-z0-9_]+)_pt(sz|ds))( ${version})?$")
            string(APPEND aliases "${CMAKE_MATCH_1} = ${CMAKE_MATCH_2};\n")
        endif()
    endforeach()
    # Programs ask for libcudart's symbols by version, and for libcuda's by name alone.
    set(symbol_version "")
    if(name STREQUAL cudart)
        set(symbol_version lib${name}.so.${version})
    endif()
    set(script ${CMAKE_CURRENT_BINARY_DIR}/${target}.ld)
    file(CONFIGURE OUTPUT ${script} CONTENT
         "${aliases}VERSION { ${symbol_version} { global: cu*; __cuda*; ptx2spv_cuda_*; local: *; }; }\n")
    target_link_options(${target} PRIVATE ${script} LINKER:-Bsymbolic-functions LINKER:-z,nodelete)
    set_target_properties(${target} PROPERTIES LINK_DEPENDS ${script})
    install(TARGETS ${target} LIBRARY DESTINATION ${drop_in_directory})
    add_dependencies(drop-in ${target})
endfunction()

add_custom_target(drop-in)
add_drop_in(drop-in-cuda cuda 1 driver)
target_link_libraries(drop-in-cuda PRIVATE ptx2spv)
foreach(version 12 13)
    add_drop_in(drop-in-cudart${version} cudart ${version} runtime)
    target_compile_definitions(drop-in-cudart${version} PRIVATE CUDART_MAJOR=${version})
    target_link_libraries(drop-in-cudart${version} PRIVATE drop-in-cuda)
endforeach()

# add_preloaded(TARGET FILE_NAME SOURCE). These go into programs that were not built with our sanitizers.
function(add_preloaded target name source)
    add_library(${target} SHARED ${source})
    set_target_properties(${target} PROPERTIES
        PREFIX "" OUTPUT_NAME ${name} SUFFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${drop_in_directory}
        COMPILE_OPTIONS -std=c11 LINK_OPTIONS "")
    target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
    target_link_libraries(${target} PRIVATE ${CMAKE_DL_LIBS})
    install(TARGETS ${target} LIBRARY DESTINATION ${drop_in_directory})
    add_dependencies(drop-in ${target})
endfunction()

add_preloaded(drop-in-nvrtc libptx2spv-nvrtc.so compilers/nvrtc.c)
foreach(version 12 13)
    add_preloaded(drop-in-nvjitlink${version} libnvJitLink.so.${version} compilers/nvjitlink.c)
    target_compile_definitions(drop-in-nvjitlink${version} PRIVATE CUDA_MAJOR=${version})
    target_link_options(drop-in-nvjitlink${version} PRIVATE LINKER:--default-symver)
endforeach()

file(RELATIVE_PATH from_program ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/ptx2spv)
target_compile_definitions(ptx2spv-cli PRIVATE DROP_IN_DIRECTORY="${from_program}")
