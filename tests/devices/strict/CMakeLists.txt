file(GLOB sources CONFIGURE_DEPENDS *.c)
file(GLOB model CONFIGURE_DEPENDS ../model/*.c)
add_library(strict-driver MODULE ${sources} ${model})
target_include_directories(strict-driver PRIVATE ../model ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(strict-driver PRIVATE _GNU_SOURCE= DRIVER_NAME="strict driver" SWITCH_PREFIX="STRICT")
set_source_files_properties(${model} PROPERTIES COMPILE_OPTIONS -Wno-unused-parameter)
set_target_properties(strict-driver PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(strict-driver PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
# The loader unloads a driver with its last instance, and this one's tables must last.
target_link_options(strict-driver PRIVATE LINKER:-z,nodelete)
configure_file(run run COPYONLY)
file(GENERATE OUTPUT driver.json
     CONTENT [=[{"file_format_version": "1.0.0", "ICD": {"library_path": "./libstrict-driver.so", "api_version": "1.3.0"}}]=])
