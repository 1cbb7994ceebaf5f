# Writes OUTPUT, a C file that holds each .ptx file of DIRECTORY, for src/ptx/builtins.h.
file(GLOB files ${DIRECTORY}/*.ptx)
set(arrays "")
set(rows "")
foreach(file ${files})
    get_filename_component(name ${file} NAME_WE)
    string(MAKE_C_IDENTIFIER ${name}_text array)
    file(READ ${file} hex HEX)
    string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
    string(APPEND arrays "static const char ${array}[] = {${bytes}0};\n")
    string(APPEND rows "    {\"builtins/${name}.ptx\", ${array}, sizeof ${array} - 1},\n")
endforeach()
file(WRITE ${OUTPUT}
     "#include \"ptx/builtins.h\"\n\n${arrays}\nconst source_file ptx_builtin_sources[] = {\n${rows}    {0},\n};\n")
