pkg_check_modules(MPFR REQUIRED IMPORTED_TARGET mpfr)

add_library(float-oracle STATIC cases.c form.c oracle.c)
target_link_libraries(float-oracle PUBLIC PkgConfig::MPFR m)

set(builtins ${PROJECT_SOURCE_DIR}/shaders/builtins)
add_library(float-builtins STATIC hardware.c ${builtins}/f32.c ${builtins}/f64.c ${builtins}/functions.c)
target_include_directories(float-builtins PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(float-builtins PUBLIC float-oracle)

add_unit_test(float-builtins builtins.c)
target_link_libraries(test-float-builtins PRIVATE float-builtins)
target_compile_definitions(test-float-builtins PRIVATE BUILTINS_PTX="${builtins}/ptx")

add_executable(test-float-exhaustive exhaustive.c)
set_target_properties(test-float-exhaustive PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_compile_options(test-float-exhaustive PRIVATE -frounding-math)
target_link_libraries(test-float-exhaustive PRIVATE float-builtins)
add_test(NAME float-sweep COMMAND test-float-exhaustive 4099)
