add_library(strict-driver MODULE commands.c driver.c memory.c)
set_target_properties(strict-driver PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(strict-driver PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
# The loader unloads a driver with its last instance, and this one's tables must last.
target_link_options(strict-driver PRIVATE LINKER:-z,nodelete)
configure_file(run run COPYONLY)
file(GENERATE OUTPUT driver.json
     CONTENT [=[{"file_format_version": "1.0.0", "ICD": {"library_path": "./libstrict-driver.so", "api_version": "1.3.0"}}]=])
