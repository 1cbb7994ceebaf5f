# What users of a released ptx2spv already have keeps working: stored modules, source code and compiled programs.

add_unit_test(abi-stored stored.c)
target_compile_definitions(test-abi-stored PRIVATE STORED_DIRECTORY="${CMAKE_CURRENT_SOURCE_DIR}/format1")
target_link_libraries(test-abi-stored PRIVATE runtime-fixture)
validate_on_device(abi-stored)

add_test(NAME abi-stored-gfx1100 COMMAND ${with_driver} radeon-gfx1100 $<TARGET_FILE:test-abi-stored> gfx1100)
set_tests_properties(abi-stored-gfx1100 PROPERTIES LABELS radv ENVIRONMENT PTX2SPV_CACHE=off)

add_unit_test(abi-growth growth.c)
target_link_libraries(test-abi-growth PRIVATE runtime-fixture)
validate_on_device(abi-growth)

add_test(NAME abi-released-files COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-released-files)
add_test(NAME abi-symbols
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-symbols $<TARGET_FILE:ptx2spv-shared> $<TARGET_FILE:ptx2spv>
                 $<TARGET_OBJECTS:ptx2spv-cli> $<TARGET_OBJECTS:drop-in-cuda>
         COMMAND_EXPAND_LISTS)

add_unit_test(reflection reflection.c)
