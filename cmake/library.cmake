# The library, twice from the same objects. Users link the shared one, ptx2spv::ptx2spv, which exports the API alone.
# The project's own programs and tests link the static one, ptx2spv, which is not installed.

find_package(PkgConfig REQUIRED)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(COMPRESSION REQUIRED IMPORTED_TARGET libzstd liblz4)
pkg_check_modules(XXHASH REQUIRED libxxhash)
find_package(SPIRV-Tools REQUIRED)
find_package(Threads REQUIRED)
set(dependencies SPIRV-Tools-static PkgConfig::JANSSON PkgConfig::COMPRESSION Threads::Threads m ${CMAKE_DL_LIBS})

set(left_out cli/ cuda/)
if(NOT PTX2SPV_RUNTIME)
    list(APPEND left_out runtime/ interp/ support/pages[.]c)
endif()
if(WIN32)
    list(APPEND left_out support/os[.]c support/process[.]c)
else()
    list(APPEND left_out support/os_windows[.]c)
endif()
list(JOIN left_out | left_out)
file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} spirv/*.c src/*.c)
list(FILTER library_sources EXCLUDE REGEX "^src/(${left_out})")

# Adds a source to the library that holds the files of a folder.
function(_ptx2spv_embed_files output script folder pattern)
    file(GLOB files CONFIGURE_DEPENDS ${folder}/${pattern})
    add_custom_command(
        OUTPUT ${output}
        COMMAND ${CMAKE_COMMAND} -DDIRECTORY=${PROJECT_SOURCE_DIR}/${folder} -DOUTPUT=${output}
                -P ${PROJECT_SOURCE_DIR}/${script}
        DEPENDS ${files} ${script}
        VERBATIM)
    set(library_sources ${library_sources} ${output} PARENT_SCOPE)
endfunction()
_ptx2spv_embed_files(builtin_sources.c cmake/embed-builtins.cmake shaders/builtins/ptx *.ptx)
_ptx2spv_embed_files(hip_prelude.c cmake/embed-hip-prelude.cmake shaders/hip *.cuh)

file(GLOB_RECURSE digested CONFIGURE_DEPENDS spirv/*.[ch] src/*.[ch] src/*.def shaders/*.ptx shaders/*.cuh)
string(JOIN "\n" digested_lines ${digested})
file(GENERATE OUTPUT digested.txt CONTENT "${digested_lines}\n")
add_custom_command(
    OUTPUT source_digest.c
    COMMAND ${CMAKE_COMMAND} -DLIST=digested.txt -DOUTPUT=source_digest.c
            -P ${PROJECT_SOURCE_DIR}/cmake/digest-sources.cmake
    DEPENDS ${digested} cmake/digest-sources.cmake)

add_library(ptx2spv STATIC ${library_sources} source_digest.c)
target_compile_definitions(ptx2spv PRIVATE PTX2SPV_VERSION="${PROJECT_VERSION}" $<$<BOOL:${WIN32}>:PTX2SPV_BUILDING>)
target_include_directories(ptx2spv PUBLIC include PRIVATE src . ${XXHASH_INCLUDE_DIRS})
target_link_libraries(ptx2spv PRIVATE ${dependencies})

add_library(ptx2spv-shared SHARED $<TARGET_OBJECTS:ptx2spv>)
add_library(ptx2spv::ptx2spv ALIAS ptx2spv-shared)
add_dependencies(ptx2spv-shared ptx2spv)
set_target_properties(ptx2spv-shared PROPERTIES OUTPUT_NAME ptx2spv EXPORT_NAME ptx2spv LINKER_LANGUAGE CXX
                                                VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
target_include_directories(ptx2spv-shared INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(ptx2spv-shared PRIVATE ${dependencies})
if(CMAKE_EXECUTABLE_FORMAT STREQUAL ELF)
    set(exports ${PROJECT_SOURCE_DIR}/packaging/exports.map)
    target_link_options(ptx2spv-shared PRIVATE LINKER:--version-script=${exports})
    set_target_properties(ptx2spv-shared PROPERTIES LINK_DEPENDS ${exports})
endif()
