/* Reads what CUDA calls a module image: PTX text, a fatbin or its wrapper, an object or archive, or a bundle from
 * cuLinkComplete(). These have nothing to do with the images that hold texels. */
#include "cuda/driver/module.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The option that holds a log buffer's size has the number after the buffer's own. The wall time is reported as 0. */
static void write_log(jit_options options, CUjit_option buffer, const char *text)
{
    char *log = NULL;
    void **capacity = NULL;
    for (unsigned i = 0; i < options.count; i++) {
        if (options.names[i] == buffer)
            log = options.values[i];
        if (options.names[i] == buffer + 1)
            capacity = &options.values[i];
        if (options.names[i] == CU_JIT_WALL_TIME)
            options.values[i] = NULL;
    }
    if (log && capacity)
        snprintf(log, (unsigned)address_of(*capacity), "%s", text);
}

static CUresult report(jit_options options, ptx2spv_status status, CUresult result)
{
    write_log(options, CU_JIT_INFO_LOG_BUFFER, "");
    write_log(options, CU_JIT_ERROR_LOG_BUFFER, status ? ptx2spv_context_error(libptx2spv_context()) : "");
    return result_of(NULL, status) ? result : CUDA_SUCCESS;
}

static CUresult add_container(ptx2spv_program *program, const char *name, const void *bytes, size_t size,
                              jit_options options)
{
    ptx2spv_container *container;
    ptx2spv_status status =
        ptx2spv_container_read_for(libptx2spv_context(), name, bytes, size, settings()->capability, &container);
    TRY(report(options, status, CUDA_ERROR_INVALID_IMAGE));
    for (size_t unit = 0; unit < ptx2spv_container_unit_count(container) && !status; unit++)
        status = ptx2spv_program_add_unit(program, container, unit);
    ptx2spv_container_destroy(container);
    return report(options, status,
                  status == PTX2SPV_ERROR_UNSUPPORTED ? CUDA_ERROR_NO_BINARY_FOR_GPU : CUDA_ERROR_INVALID_PTX);
}

static CUresult add_single(ptx2spv_program *program, const char *name, const void *bytes, size_t size,
                           jit_options options)
{
    if (ptx2spv_is_container(bytes, size))
        return add_container(program, name, bytes, size, options);
    return report(options, ptx2spv_program_add(program, name, bytes, size), CUDA_ERROR_INVALID_PTX);
}

bool is_bundle(const void *bytes, size_t size)
{
    return size >= sizeof(bundle_header) && !strncmp(bytes, BUNDLE_MAGIC, sizeof BUNDLE_MAGIC);
}

CUresult add_image(ptx2spv_program *program, const char *name, const char *bytes, size_t size, jit_options options)
{
    if (!is_bundle(bytes, size))
        return add_single(program, name, bytes, size, options);
    for (uint64_t at = sizeof(bundle_header), part; at < size; at += sizeof part + part) {
        if (size - at < sizeof part)
            return CUDA_ERROR_INVALID_IMAGE;
        memcpy(&part, bytes + at, sizeof part);
        if (part > size - at - sizeof part)
            return CUDA_ERROR_INVALID_IMAGE;
        TRY(add_single(program, name, bytes + at + sizeof part, part, options));
    }
    return CUDA_SUCCESS;
}

/* cuModuleLoadData() is given no size, so this finds it from the image. It also looks through a fatbin's wrapper. An
 * ELF image can only be a cubin here, and is refused. */
static CUresult find_image_size(const void **image, size_t *size, jit_options options)
{
    static const char no_ptx[] = "error: the module is NVIDIA machine code with no PTX; compile it with '-ptx', or in "
                                 "NVRTC take nvrtcGetPTX() in place of nvrtcGetCUBIN()";
    if (!strncmp(*image, FATBIN_WRAPPER_MAGIC, strlen(FATBIN_WRAPPER_MAGIC)))
        *image = ((const fatbin_wrapper *)*image)->fatbin;
    if (!strncmp(*image, "\177ELF", strlen("\177ELF"))) {
        ptx2spv_cuda_say("%s", no_ptx);
        write_log(options, CU_JIT_ERROR_LOG_BUFFER, no_ptx);
        return CUDA_ERROR_NO_BINARY_FOR_GPU;
    }
    bundle_header header = {.size = ptx2spv_fatbin_size(*image)};
    if (is_bundle(*image, SIZE_MAX))
        memcpy(&header, *image, sizeof header);
    *size = header.size ? header.size : strlen(*image);
    return CUDA_SUCCESS;
}

CUresult create_program(ptx2spv_program **program)
{
    TRY(result_of(NULL, ptx2spv_program_create(libptx2spv_context(), program)));
    CUresult result = result_of(NULL, ptx2spv_program_use_cache(*program, NULL));
    for (size_t i = 0; i < settings()->links.count && !result; i++) {
        const linked_file *file = &settings()->links.items[i];
        result = add_image(*program, file->path, file->bytes, file->size, (jit_options){0});
    }
    if (result)
        ptx2spv_program_destroy(*program);
    return result;
}

CUresult read_image(const char *name, const void *image, size_t size, jit_options options, ptx2spv_program **program)
{
    if (!image)
        return CUDA_ERROR_INVALID_VALUE;
    if (!size)
        TRY(find_image_size(&image, &size, options));
    TRY(create_program(program));
    CUresult result = add_image(*program, name, image, size, options);
    if (result)
        ptx2spv_program_destroy(*program);
    return result;
}

CUresult read_file(const char *path, char **bytes, size_t *size)
{
    FILE *file = path ? fopen(path, "rb") : NULL;
    if (!file)
        return path ? CUDA_ERROR_FILE_NOT_FOUND : CUDA_ERROR_INVALID_VALUE;
    *bytes = NULL;
    *size = 0;
    for (size_t capacity = BUFSIZ; !*bytes || !(feof(file) || ferror(file)); capacity *= 2) {
        *bytes = ptx2spv_cuda_resize(*bytes, capacity + 1, 1);
        *size += fread(*bytes + *size, 1, capacity - *size, file);
    }
    (*bytes)[*size] = '\0';
    bool has_failed = ferror(file);
    fclose(file);
    if (has_failed)
        free(*bytes);
    return has_failed ? CUDA_ERROR_FILE_NOT_FOUND : CUDA_SUCCESS;
}

CUresult read_image_file(const char *path, jit_options options, ptx2spv_program **program)
{
    char *bytes;
    size_t size;
    TRY(read_file(path, &bytes, &size));
    CUresult result = read_image(path, bytes, size, options, program);
    free(bytes);
    return result;
}
