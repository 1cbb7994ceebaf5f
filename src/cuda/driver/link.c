/* The cuLink calls, which collect images into a bundle. See bundle_header. */
#include "cuda/driver/module.h"

#include <stdlib.h>
#include <string.h>

struct CUlinkState_st {
    object base;
    ptx2spv_program *program; /* What was added so far, read only to find errors. NULL after an error. */
    jit_options options;
    char *bundle;
    size_t size;
};

static void append(CUlinkState link, const void *bytes, size_t size)
{
    link->bundle = ptx2spv_cuda_resize(link->bundle, link->size + size, 1);
    memcpy(link->bundle + link->size, bytes, size);
    link->size += size;
    memcpy(link->bundle + offsetof(bundle_header, size), &(uint64_t){link->size}, sizeof(uint64_t));
}

static void release_link(void *self)
{
    CUlinkState link = self;
    ptx2spv_program_destroy(link->program);
    free((void *)link->options.names);
    free(link->bundle);
}

/* CUDA requires the options' values to last until the link ends, but not their names, so the names are copied. */
static CUresult create_link(CUlinkState *result, jit_options options)
{
    TRY(GIVE(result, create_object(sizeof **result, KIND_LINK, NULL, release_link)));
    CUlinkState link = *result;
    CUjit_option *names = ptx2spv_cuda_new(options.count, sizeof *names);
    for (unsigned i = 0; i < options.count; i++)
        names[i] = options.names[i];
    link->options = (jit_options){options.count, names, options.values};
    append(link, &(bundle_header){BUNDLE_MAGIC}, sizeof(bundle_header));
    return result_of(NULL, ptx2spv_program_create(libptx2spv_context(), &link->program));
}

EXPORT CUresult cuLinkCreate_v2(unsigned option_count, const CUjit_option *names, void **values, CUlinkState *link)
{
    return STARTED(create_link(link, (jit_options){option_count, names, values}));
}
ALIAS(cuLinkCreate, cuLinkCreate_v2);

static CUresult link_image(CUlinkState link, CUjitInputType type, const char *name, const char *bytes, size_t size)
{
    if (type == CU_JIT_INPUT_NVVM)
        return ptx2spv_cuda_refuse("linking NVVM IR");
    if (!bytes || !link->program)
        return bytes ? CUDA_ERROR_INVALID_PTX : CUDA_ERROR_INVALID_VALUE;
    CUresult result = add_image(link->program, name, bytes, size, link->options);
    if (result) {
        ptx2spv_program_destroy(link->program);
        link->program = NULL;
    } else if (is_bundle(bytes, size)) {
        append(link, bytes + sizeof(bundle_header), size - sizeof(bundle_header));
    } else {
        append(link, &(uint64_t){size}, sizeof(uint64_t));
        append(link, bytes, size);
    }
    return result;
}

EXPORT CUresult cuLinkAddData_v2(CUlinkState link, CUjitInputType type, void *bytes, size_t size, const char *name,
                                 unsigned option_count, const CUjit_option *names, void **values)
{
    (void)option_count, (void)names, (void)values;
    return STARTED(WITH(link, LINK, link_image(link, type, name, bytes, size)));
}
ALIAS(cuLinkAddData, cuLinkAddData_v2);

static CUresult link_file(CUlinkState link, CUjitInputType type, const char *path)
{
    char *bytes;
    size_t size;
    TRY(read_file(path, &bytes, &size));
    CUresult result = link_image(link, type, path, bytes, size);
    free(bytes);
    return result;
}

EXPORT CUresult cuLinkAddFile_v2(CUlinkState link, CUjitInputType type, const char *path, unsigned option_count,
                                 const CUjit_option *names, void **values)
{
    (void)option_count, (void)names, (void)values;
    return STARTED(WITH(link, LINK, link_file(link, type, path)));
}
ALIAS(cuLinkAddFile, cuLinkAddFile_v2);

static CUresult complete(CUlinkState link, void **image, size_t *size)
{
    GIVE_IF_ASKED(size, link->size);
    return link->program ? GIVE(image, link->bundle) : CUDA_ERROR_INVALID_PTX;
}

EXPORT CUresult cuLinkComplete(CUlinkState link, void **image, size_t *size)
{
    return STARTED(WITH(link, LINK, complete(link, image, size)));
}

EXPORT CUresult cuLinkDestroy(CUlinkState link)
{
    return STARTED(WITH(link, LINK, destroy_object(link)));
}
