add_unit_test(cfg analyses.c)

add_library(structurizer-support STATIC graphs.c program.c spirv_program.c write_text.c)
target_link_libraries(structurizer-support PUBLIC harness-launch)

add_executable(check-graphs check_graphs.c)
target_link_libraries(check-graphs PRIVATE structurizer-support)
add_test(NAME structurizer-small-graphs COMMAND check-graphs small 3)
add_test(NAME structurizer-random-graphs COMMAND check-graphs random 500)
add_test(NAME structurizer-device-graphs COMMAND check-graphs device 12)
set_tests_properties(structurizer-device-graphs PROPERTIES LABELS device)

foreach(name shapes translation)
    add_unit_test(structurizer-${name} ${name}.c)
    target_link_libraries(test-structurizer-${name} PRIVATE structurizer-support)
endforeach()
