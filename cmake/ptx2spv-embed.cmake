# ptx2spv_embed(TARGET SOURCE [KERNELS NAME...] [OPTIONS OPTION...] [CUDA_OPTIONS OPTION...])
#
# Translates a .cu or .ptx file while building, and lets TARGET include each kernel's module as "NAME.h". Without
# KERNELS the file has one kernel, and the header is named after the file. OPTIONS go to ptx2spv, and CUDA_OPTIONS to
# the CUDA compiler. That is PTX2SPV_CUDA_COMPILER: nvcc where there is one, and otherwise clang, which needs no toolkit.

function(_ptx2spv_compile_cuda source ptx)
    find_program(PTX2SPV_CUDA_COMPILER NAMES ${CMAKE_CUDA_COMPILER} nvcc clang PATHS /usr/local/cuda/bin
                 DOC "nvcc or clang, to compile .cu files to PTX")
    if(NOT PTX2SPV_CUDA_COMPILER)
        message(FATAL_ERROR "ptx2spv_embed: ${source} needs nvcc or clang; install one, or set PTX2SPV_CUDA_COMPILER")
    endif()
    cmake_path(GET PTX2SPV_CUDA_COMPILER FILENAME compiler)
    if(compiler MATCHES nvcc)
        set(options -ptx)
        if(NOT ARGN MATCHES "(^|;)(-arch|--gpu-architecture|-gencode)")
            list(APPEND options -arch=compute_75)
        endif()
    else()
        get_property(headers GLOBAL PROPERTY PTX2SPV_CUDA_HEADERS)
        set(options -x cuda -std=c++17 -O2 -S --cuda-device-only -nocudainc -nocudalib -Wno-unknown-cuda-version
                    -Xclang -target-feature -Xclang +ptx70 -include ${headers}/device.cuh)
        if(NOT ARGN MATCHES "(^|;)(--cuda-gpu-arch|--offload-arch)")
            list(APPEND options --cuda-gpu-arch=sm_75)
        endif()
    endif()
    string(REPLACE " " "\\ " in_depfile ${ptx})
    add_custom_command(
        OUTPUT ${ptx}
        COMMAND ${PTX2SPV_CUDA_COMPILER} ${options} ${ARGN} -MD -MF ${ptx}.d -MT ${in_depfile} ${source} -o ${ptx}
        DEPENDS ${source}
        DEPFILE ${ptx}.d
        COMMENT "Compiling ${source} to PTX"
        COMMAND_EXPAND_LISTS VERBATIM)
endfunction()

function(_ptx2spv_add_header target ptx header)
    add_custom_command(
        OUTPUT ${header}
        COMMAND ptx2spv::cli ${ptx} --emit c -o ${header} ${ARGN}
        DEPENDS ${ptx} ptx2spv::cli
        COMMENT "Translating to ${header}"
        COMMAND_EXPAND_LISTS VERBATIM)
    target_sources(${target} PRIVATE ${header})
endfunction()

function(ptx2spv_embed target source)
    cmake_parse_arguments(PARSE_ARGV 2 embed "" "" "KERNELS;OPTIONS;CUDA_OPTIONS")
    if(DEFINED embed_UNPARSED_ARGUMENTS)
        message(FATAL_ERROR "ptx2spv_embed: expected KERNELS, OPTIONS or CUDA_OPTIONS, found ${embed_UNPARSED_ARGUMENTS}")
    endif()
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    cmake_path(GET source STEM LAST_ONLY stem)
    set(folder ${CMAKE_CURRENT_BINARY_DIR}/${target}.ptx2spv)
    file(MAKE_DIRECTORY ${folder})
    set(ptx ${source})
    if(source MATCHES "\\.cu$")
        string(SHA1 call "${source};${ARGN}")
        string(SUBSTRING ${call} 0 8 call)
        set(ptx ${folder}/${stem}.${call}.ptx)
        _ptx2spv_compile_cuda(${source} ${ptx} ${embed_CUDA_OPTIONS})
    endif()
    if(NOT DEFINED embed_KERNELS)
        _ptx2spv_add_header(${target} ${ptx} ${folder}/${stem}.h ${embed_OPTIONS})
    endif()
    foreach(kernel IN LISTS embed_KERNELS)
        _ptx2spv_add_header(${target} ${ptx} ${folder}/${kernel}.h -k ${kernel} ${embed_OPTIONS})
    endforeach()
    target_include_directories(${target} PRIVATE ${folder})
endfunction()
