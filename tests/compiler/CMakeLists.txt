add_test(NAME layers COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/layers.sh)
add_test(NAME module-hashes COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/hashes.sh $<TARGET_FILE:ptx2spv-cli>)
