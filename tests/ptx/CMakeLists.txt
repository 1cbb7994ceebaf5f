add_unit_test(hardening-input input.c)

add_executable(instruction-table instruction_table.c)
target_link_libraries(instruction-table PRIVATE ptx2spv)

set(forms ${CMAKE_CURRENT_SOURCE_DIR}/forms.txt)
set(page ${PROJECT_SOURCE_DIR}/docs/instructions.md)
add_custom_target(instructions-page VERBATIM COMMAND instruction-table ${forms} > instructions.md
                  COMMAND ${CMAKE_COMMAND} -E copy instructions.md ${page})
add_test(NAME instructions-page
         COMMAND sh -c [["$0" "$1" | diff "$2" - || ! echo "to update the page, build the target instructions-page"]]
                 $<TARGET_FILE:instruction-table> ${forms} ${page})
