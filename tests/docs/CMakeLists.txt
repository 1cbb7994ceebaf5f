add_test(NAME docs-links COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/links.sh)
add_test(NAME docs-messages COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/messages.sh)

# The tutorial's programs are built without sanitizers, so they cannot load libraries that have them.
if(NOT PTX2SPV_SANITIZE)
    set(tutorial ${CMAKE_CURRENT_SOURCE_DIR}/tutorial.sh ${PROJECT_BINARY_DIR})
    add_test(NAME docs-tutorial COMMAND ${tutorial})
    add_test(NAME docs-tutorial-nvcc COMMAND ${tutorial} ${NVCC_PROGRAM})
    validate_on_device(docs-tutorial docs-tutorial-nvcc)
    set_tests_properties(docs-tutorial-nvcc PROPERTIES SKIP_RETURN_CODE 77)
endif()
