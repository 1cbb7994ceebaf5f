pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
find_package(Vulkan REQUIRED)
find_program(GLSLANG_PROGRAM NAMES glslang glslangValidator REQUIRED)
find_program(NVCC_PROGRAM nvcc PATHS /usr/local/cuda/bin)
set(with_driver ${PROJECT_SOURCE_DIR}/tools/with-driver)
set(strict ${PROJECT_BINARY_DIR}/tests/strict/run)

# Programs are built into build/tests/. They include the library's headers as "ir/ir.h", and those of other folders
# here as "tests/harness/random.h".
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
include_directories(${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR})

# add_test(NAME NAME COMMAND PROGRAM ARGUMENT... [WORKING_DIRECTORY FOLDER]), as CMake's own, which this replaces so that
# no test lacks a limit. CTest's TIMEOUT counts wall time, and fails sound tests on a busy machine. time-limit counts
# CPU time and time asleep. A folder may set time_limit_seconds for its own tests.
set(time_limit_seconds 1200)
function(add_test)
    cmake_parse_arguments(PARSE_ARGV 0 test "" "NAME;WORKING_DIRECTORY" COMMAND)
    # A bare name may be that of a target, even one that a later folder defines.
    if(test_COMMAND MATCHES "^([A-Za-z0-9_-]+)(;.*)?$")
        set(name ${CMAKE_MATCH_1})
        set(is_target $<TARGET_EXISTS:${name}>)
        set(test_COMMAND "$<${is_target}:$<TARGET_FILE:${name}>>$<$<NOT:${is_target}>:${name}>${CMAKE_MATCH_2}")
    endif()
    if(NOT test_WORKING_DIRECTORY)
        set(test_WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    endif()
    _add_test(NAME ${test_NAME} COMMAND time-limit ${time_limit_seconds} ${test_COMMAND}
              WORKING_DIRECTORY ${test_WORKING_DIRECTORY})
endfunction()

# add_unit_test(NAME SOURCE...): a cmocka program that may use the library's internal headers.
function(add_unit_test name)
    add_executable(test-${name} ${ARGN})
    target_link_libraries(test-${name} PRIVATE ptx2spv PkgConfig::CMOCKA)
    add_test(NAME ${name} COMMAND test-${name})
endfunction()

# The synchronisation checks of Debian 12's layer leak, so a build that looks for leaks does without them.
set(layer_settings ${PROJECT_SOURCE_DIR}/tests/harness/layer-settings.txt)
if(PTX2SPV_SANITIZE)
    file(STRINGS ${layer_settings} lines REGEX "^khronos")
    list(FILTER lines EXCLUDE REGEX SYNCHRONIZATION)
    list(JOIN lines "\n" lines)
    set(layer_settings ${CMAKE_CURRENT_BINARY_DIR}/layer-settings.txt)
    file(WRITE ${layer_settings} "${lines}\n")
endif()

# validate_on_device(TEST...): the tests run under the validation layer, and fail on any message from it.
function(validate_on_device)
    set(layer VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation PTX2SPV_CACHE=${PROJECT_BINARY_DIR}/tests/cache
              VK_LAYER_SETTINGS_PATH=${layer_settings})
    set_tests_properties(${ARGN} PROPERTIES LABELS device ENVIRONMENT "${layer}"
                         FAIL_REGULAR_EXPRESSION "Validation (Error|Warning)")
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt conformance/*/CMakeLists.txt)
foreach(suite ${suites})
    get_filename_component(directory ${suite} DIRECTORY)
    add_subdirectory(${directory})
endforeach()
