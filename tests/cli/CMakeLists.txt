foreach(name images translate run errors)
    add_test(NAME cli-${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${name}.sh $<TARGET_FILE:ptx2spv-cli>)
    set_tests_properties(cli-${name} PROPERTIES ENVIRONMENT CC=${CMAKE_C_COMPILER})
endforeach()
set_tests_properties(cli-images cli-run PROPERTIES LABELS device)

add_test(NAME hip-cli COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/hip.sh $<TARGET_FILE:ptx2spv-cli> ${with_driver})
