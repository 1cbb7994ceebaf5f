# A project of its own, on an installed ptx2spv:  cmake -B build && cmake --build build
cmake_minimum_required(VERSION 3.20)
project(ptx2spv-examples C)

if(NOT TARGET ptx2spv::ptx2spv)
    find_package(ptx2spv 0.1 REQUIRED)
endif()
find_package(Vulkan REQUIRED)
find_package(PNG REQUIRED)

add_executable(launch launch.c)
target_link_libraries(launch PRIVATE ptx2spv::ptx2spv)

add_executable(embedded embedded.c)
target_link_libraries(embedded PRIVATE ptx2spv::ptx2spv Vulkan::Vulkan)

# This one is translated while it is built, and links nothing of ptx2spv.
add_executable(plain-vulkan plain_vulkan.c)
ptx2spv_embed(plain-vulkan scale.cu)
target_link_libraries(plain-vulkan PRIVATE Vulkan::Vulkan)

add_executable(image-pipeline image_pipeline.c)
ptx2spv_embed(image-pipeline tone_map.cu)
target_link_libraries(image-pipeline PRIVATE ptx2spv::ptx2spv PNG::PNG m)
