# Each folder here is a family of kernel tests, and so is shaders/kernels.

# add_kernel_test(NAME FOLDER [ON MODE,...] [DRIVER NAME] [ENVIRONMENT NAME=VALUE...])
# Without a driver of tools/with-driver, it runs on the one that CTest was started under.
function(add_kernel_test name folder)
    cmake_parse_arguments(test "" "ON;DRIVER" "ENVIRONMENT" ${ARGN})
    set(command $<TARGET_FILE:kernel-test-program> ${folder})
    if(DEFINED test_ON)
        list(APPEND command --on ${test_ON})
    endif()
    if(test_DRIVER)
        list(PREPEND command ${PROJECT_SOURCE_DIR}/tools/with-driver ${test_DRIVER})
    endif()
    add_test(NAME ${name} COMMAND ${command} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    list(APPEND test_ENVIRONMENT VK_LAYER_SETTINGS_PATH=${layer_settings})
    set_tests_properties(${name} PROPERTIES ENVIRONMENT "${test_ENVIRONMENT}" SKIP_RETURN_CODE 77)
    if(test_DRIVER MATCHES radv)
        set_tests_properties(${name} PROPERTIES LABELS radv)
    elseif(test_ON MATCHES "vulkan|portable")
        set_tests_properties(${name} PROPERTIES LABELS device)
    endif()
endfunction()

function(add_kernel_family name folder)
    add_kernel_test(kernels-${name}-host ${folder} ON translate,interp)
    add_kernel_test(kernels-${name}-vulkan ${folder} ON vulkan,portable,twin)
    foreach(processor gfx1030 gfx1100)
        add_kernel_test(kernels-${name}-${processor} ${folder} ON compile DRIVER radv-${processor})
    endforeach()
endfunction()

add_kernel_family(ordinary shaders/kernels)
file(GLOB families CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *)
list(REMOVE_ITEM families CMakeLists.txt)
foreach(family ${families})
    add_kernel_family(${family} tests/kernels/${family})
endforeach()

# A device without descriptor indexing keeps all images in plain memory.
add_kernel_test(kernels-textures-in-memory tests/kernels/textures/surfaces.ptx ON vulkan
                ENVIRONMENT PTX2SPV_HIDE_FEATURES=runtimeDescriptorArray)

# Warps are lowered in three ways, and must not depend on lavapipe's own subgroups, which have 8 lanes above.
foreach(family warps libraries)
    add_kernel_test(kernels-${family}-lockstep tests/kernels/${family} ON lockstep)
    add_kernel_test(kernels-${family}-gfx900 tests/kernels/${family} ON compile DRIVER radv-gfx900)
endforeach()
add_kernel_test(kernels-tensor-lockstep tests/kernels/tensor ON lockstep)
foreach(lanes 4 16)
    math(EXPR bits "${lanes} * 32")
    add_kernel_test(kernels-warps-${lanes}-lanes tests/kernels/warps ON vulkan ENVIRONMENT LP_NATIVE_VECTOR_WIDTH=${bits})
endforeach()
