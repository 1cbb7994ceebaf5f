add_unit_test(hardening-allocation allocation.c)
target_link_libraries(test-hardening-allocation PRIVATE PkgConfig::JANSSON)
target_link_options(test-hardening-allocation PRIVATE LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=free)
validate_on_device(hardening-allocation)

add_unit_test(tree tree.c)
