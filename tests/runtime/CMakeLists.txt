add_unit_test(printf-records printf_records.c)
add_unit_test(reflection reflection.c)
add_unit_test(runtime-memory memory.c fixture.c)
add_unit_test(runtime-launch launch.c fixture.c)
add_unit_test(runtime-stored stored.c fixture.c)

set(layer VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation
          VK_LAYER_ENABLES=VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT
          VK_LAYER_SETTINGS_PATH=${PROJECT_SOURCE_DIR}/tests/harness/layer-settings.txt)
set_tests_properties(runtime-memory runtime-launch runtime-stored PROPERTIES
                     LABELS device ENVIRONMENT "${layer}" FAIL_REGULAR_EXPRESSION "Validation (Error|Warning)")

add_executable(test-runtime-inspect inspect.c fixture.c)
set_target_properties(test-runtime-inspect PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(test-runtime-inspect PRIVATE ptx2spv PkgConfig::CMOCKA)
add_test(NAME runtime-inspect
         COMMAND ${PROJECT_SOURCE_DIR}/tools/with-driver radv-gfx1100 $<TARGET_FILE:test-runtime-inspect>)
set_tests_properties(runtime-inspect PROPERTIES LABELS radv)
