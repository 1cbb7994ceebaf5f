# This is no CTest test, because it needs a large download: tools/llama-check runs it.
add_executable(test-llama attention.c float_product.c formats.c library.c main.c matrix_product.c norm.c numbers.c
               vector_product.c)
target_link_libraries(test-llama PRIVATE harness m)
