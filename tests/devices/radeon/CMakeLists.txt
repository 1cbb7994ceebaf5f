# The virtual Radeon. tools/with-driver builds it by itself, always optimised, for programs of any build to load.
cmake_minimum_required(VERSION 3.20)
project(virtual-radeon C)

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
get_filename_component(root ${PROJECT_SOURCE_DIR}/../../.. ABSOLUTE)

find_package(PkgConfig REQUIRED)
pkg_check_modules(DRM REQUIRED libdrm)
find_library(LLVM NAMES LLVM-22 REQUIRED)

add_compile_definitions(_GNU_SOURCE= DRIVER_NAME="virtual Radeon" SWITCH_PREFIX="RADEON")
add_compile_options(-O2 -g1 -Wall -Wextra -Wshadow -Wvla -Wno-missing-field-initializers -Werror)
set(model ${root}/tests/devices/model)
include_directories(${PROJECT_SOURCE_DIR} ${model} ${root}/src)

# The interpreter changes the host's rounding, and its loops over lanes gain much from the host's own vectors.
file(GLOB sources CONFIGURE_DEPENDS isa/*.c)
add_library(interpreter STATIC ${model}/addresses.c ${model}/common.c ${sources})
target_compile_options(interpreter PRIVATE -O3 -march=native -frounding-math -fno-math-errno -ffp-contract=off)
target_link_libraries(interpreter PUBLIC ${LLVM} m)

file(GLOB sources CONFIGURE_DEPENDS radv/*.c)
add_executable(radeon-compiler ${model}/common.c ${sources})
set_target_properties(radeon-compiler PROPERTIES ENABLE_EXPORTS ON)
target_include_directories(radeon-compiler SYSTEM PRIVATE ${DRM_INCLUDE_DIRS})

file(GLOB sources CONFIGURE_DEPENDS vulkan/*.c)
add_library(vulkan_virtual_radeon MODULE radv/protocol.c ${sources} ${model}/buffers.c ${model}/card.c ${model}/memory.c
                                         ${model}/queues.c ${model}/sparse.c ${model}/sync.c)
target_compile_definitions(vulkan_virtual_radeon PRIVATE UNDER_SHIM="${PROJECT_SOURCE_DIR}/under-shim"
                                                         COMPILE_SERVER="$<TARGET_FILE:radeon-compiler>")
target_compile_options(vulkan_virtual_radeon PRIVATE -Wno-unused-parameter)

file(GLOB sources CONFIGURE_DEPENDS hip/*.c)
add_library(hip-engine OBJECT ${sources} ${root}/src/support/pages.c)
target_include_directories(hip-engine PUBLIC ${root}/tests/devices/hip ${root}/include)
add_library(amdhip64 MODULE ${root}/tests/devices/hip/mock_hip.c ${root}/tests/devices/hip/mock_memory.c
                            ${root}/tests/devices/hip/mock_virtual.c)
set_target_properties(amdhip64 PROPERTIES SUFFIX .so.7 LIBRARY_OUTPUT_DIRECTORY hip)
target_link_libraries(amdhip64 PRIVATE hip-engine)

add_executable(radeon-run run_code_object.c)
target_link_libraries(radeon-run PRIVATE hip-engine interpreter)

# What they keep for the whole process must outlast a dlclose().
foreach(library vulkan_virtual_radeon amdhip64)
    target_link_libraries(${library} PRIVATE interpreter)
    target_link_options(${library} PRIVATE LINKER:-z,nodelete LINKER:-z,defs)
endforeach()
