cmake_minimum_required(VERSION 3.20)
project(ptx2spv VERSION 0.1.0 DESCRIPTION "Runs NVIDIA PTX kernels through Vulkan" LANGUAGES C CXX)

include(GNUInstallDirs)

option(PTX2SPV_TESTS "Build the tests and benchmarks" OFF)
option(PTX2SPV_WERROR "Treat warnings as errors" OFF)
option(PTX2SPV_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(PTX2SPV_FUZZ "Build the libFuzzer targets, with clang and those sanitizers" OFF)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

# Tables leave out trailing members that are zero.
add_compile_options(-Wall -Wextra -Wshadow -Wvla -Wno-missing-field-initializers -ffp-contract=off)
if(PTX2SPV_WERROR)
    add_compile_options(-Werror)
endif()
if(PTX2SPV_FUZZ)
    add_compile_options(-fsanitize=fuzzer-no-link)
endif()
if(PTX2SPV_SANITIZE OR PTX2SPV_FUZZ)
    add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_link_options(-fsanitize=address,undefined)
    add_compile_definitions(PTX2SPV_SANITIZE)
endif()

find_package(PkgConfig REQUIRED)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(COMPRESSION REQUIRED IMPORTED_TARGET libzstd liblz4)
pkg_check_modules(PNG REQUIRED IMPORTED_TARGET libpng)
pkg_check_modules(XXHASH REQUIRED libxxhash)
find_package(SPIRV-Tools REQUIRED)
find_package(Threads REQUIRED)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS spirv/*.c src/*.c)
list(FILTER library_sources EXCLUDE REGEX "/src/(cli|cuda|cuda/compilers|cuda/driver|cuda/runtime)/[^/]*$")
file(GLOB builtins CONFIGURE_DEPENDS shaders/builtins/ptx/*.ptx)
add_custom_command(
    OUTPUT builtin_sources.c
    COMMAND ${CMAKE_COMMAND} -DDIRECTORY=${PROJECT_SOURCE_DIR}/shaders/builtins/ptx -DOUTPUT=builtin_sources.c
            -P ${PROJECT_SOURCE_DIR}/cmake/embed-builtins.cmake
    DEPENDS ${builtins} cmake/embed-builtins.cmake)
file(GLOB hip_prelude CONFIGURE_DEPENDS shaders/hip/*.cuh)
add_custom_command(
    OUTPUT hip_prelude.c
    COMMAND ${CMAKE_COMMAND} -DDIRECTORY=${PROJECT_SOURCE_DIR}/shaders/hip -DOUTPUT=hip_prelude.c
            -P ${PROJECT_SOURCE_DIR}/cmake/embed-hip-prelude.cmake
    DEPENDS ${hip_prelude} cmake/embed-hip-prelude.cmake)
file(GLOB_RECURSE digested CONFIGURE_DEPENDS spirv/*.[ch] src/*.[ch] src/*.def shaders/*.ptx shaders/*.cuh)
string(JOIN "\n" digested_lines ${digested})
file(GENERATE OUTPUT digested.txt CONTENT "${digested_lines}\n")
add_custom_command(
    OUTPUT source_digest.c
    COMMAND ${CMAKE_COMMAND} -DLIST=digested.txt -DOUTPUT=source_digest.c
            -P ${PROJECT_SOURCE_DIR}/cmake/digest-sources.cmake
    DEPENDS ${digested} cmake/digest-sources.cmake)
list(APPEND library_sources hip_prelude.c source_digest.c)
add_library(ptx2spv STATIC ${library_sources} builtin_sources.c)
target_compile_definitions(ptx2spv PRIVATE PTX2SPV_VERSION="${PROJECT_VERSION}")
target_include_directories(ptx2spv PUBLIC include PRIVATE src . ${XXHASH_INCLUDE_DIRS})
target_link_libraries(ptx2spv PRIVATE SPIRV-Tools-static PkgConfig::JANSSON PkgConfig::COMPRESSION Threads::Threads m
                                      ${CMAKE_DL_LIBS})

file(GLOB cli_sources CONFIGURE_DEPENDS src/cli/*.c)
add_executable(ptx2spv-cli ${cli_sources})
set_target_properties(ptx2spv-cli PROPERTIES OUTPUT_NAME ptx2spv)
target_include_directories(ptx2spv-cli PRIVATE src)
target_link_libraries(ptx2spv-cli PRIVATE ptx2spv PkgConfig::PNG m)

if(CMAKE_SYSTEM_NAME STREQUAL Linux)
    add_subdirectory(src/cuda)
endif()

install(TARGETS ptx2spv ptx2spv-cli)
install(DIRECTORY include/ptx2spv TYPE INCLUDE)

if(PTX2SPV_TESTS)
    enable_testing()
    add_subdirectory(tests)
elseif(PTX2SPV_FUZZ)
    add_subdirectory(tests/fuzz)
endif()
