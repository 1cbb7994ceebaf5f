add_library(test-fatbins STATIC fatbins.c)
target_link_libraries(test-fatbins PUBLIC PkgConfig::COMPRESSION)

add_unit_test(container container.c)
target_link_libraries(test-container PRIVATE test-fatbins)
