add_executable(instruction-table table.c)
set_target_properties(instruction-table PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_include_directories(instruction-table PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(instruction-table PRIVATE ptx2spv)

set(forms ${CMAKE_CURRENT_SOURCE_DIR}/forms.txt)
set(page ${PROJECT_SOURCE_DIR}/docs/instructions.md)
add_custom_target(instructions-page VERBATIM COMMAND instruction-table ${forms} > instructions.md
                  COMMAND ${CMAKE_COMMAND} -E copy instructions.md ${page})
add_test(NAME instructions-page
         COMMAND sh -c [["$0" "$1" | diff "$2" - || ! echo "to update the page, build the target instructions-page"]]
                 $<TARGET_FILE:instruction-table> ${forms} ${page})
