/* CUDA arrays and mipmapped arrays, which are images in libptx2spv. */
#include "cuda/driver/memory.h"

#include <stdlib.h>

CUresult texel_format_of(CUarray_format format, unsigned channels, ptx2spv_texel_format *result)
{
    static const struct {
        CUarray_format format;
        ptx2spv_channel_type type;
    } plain[] = {
        {CU_AD_FORMAT_UNSIGNED_INT8, PTX2SPV_CHANNEL_U8},   {CU_AD_FORMAT_SIGNED_INT8, PTX2SPV_CHANNEL_S8},
        {CU_AD_FORMAT_UNSIGNED_INT16, PTX2SPV_CHANNEL_U16}, {CU_AD_FORMAT_SIGNED_INT16, PTX2SPV_CHANNEL_S16},
        {CU_AD_FORMAT_UNSIGNED_INT32, PTX2SPV_CHANNEL_U32}, {CU_AD_FORMAT_SIGNED_INT32, PTX2SPV_CHANNEL_S32},
        {CU_AD_FORMAT_HALF, PTX2SPV_CHANNEL_F16},           {CU_AD_FORMAT_FLOAT, PTX2SPV_CHANNEL_F32},
    };
    for (size_t i = 0; i < COUNT_OF(plain); i++) {
        *result = (ptx2spv_texel_format){plain[i].type, channels};
        if (plain[i].format == format)
            return ptx2spv_texel_bytes(*result) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
    }
    if (format < CU_AD_FORMAT_UNORM_INT8X1 || format > CU_AD_FORMAT_SNORM_INT16X4)
        return format ? ptx2spv_cuda_refuse("a compressed, packed or planar format") : CUDA_ERROR_INVALID_VALUE;
    int index = format - CU_AD_FORMAT_UNORM_INT8X1;
    *result = (ptx2spv_texel_format){PTX2SPV_CHANNEL_UNORM8 + index / CHANNEL_COUNTS, 1U << index % CHANNEL_COUNTS};
    return CUDA_SUCCESS;
}

static bool has_layers(const CUDA_ARRAY3D_DESCRIPTOR *requested)
{
    return requested->Flags & (CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP);
}

static CUresult create_image(const CUDA_ARRAY3D_DESCRIPTOR *requested, unsigned levels, ptx2spv_image **image)
{
    enum {
        KNOWN_FLAGS =
            CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_SURFACE_LDST | CUDA_ARRAY3D_CUBEMAP | CUDA_ARRAY3D_TEXTURE_GATHER
    };
    if (requested->Flags & ~KNOWN_FLAGS)
        return ptx2spv_cuda_refuse("a sparse, depth or attachment array");
    if ((requested->Width | requested->Height | requested->Depth) > UINT32_MAX ||
        (has_layers(requested) && !requested->Depth))
        return CUDA_ERROR_INVALID_VALUE;
    ptx2spv_image_description description = {
        .width = (uint32_t)requested->Width,
        .height = (uint32_t)requested->Height,
        .depth = has_layers(requested) ? 0 : (uint32_t)requested->Depth,
        .layers = has_layers(requested) ? (uint32_t)requested->Depth : 0,
        .levels = levels,
        .flags = (requested->Flags & CUDA_ARRAY3D_CUBEMAP ? PTX2SPV_IMAGE_CUBE : 0) |
                 (requested->Flags & CUDA_ARRAY3D_SURFACE_LDST ? PTX2SPV_IMAGE_SURFACE : 0),
    };
    TRY(texel_format_of(requested->Format, requested->NumChannels, &description.format));
    return result_of(current_context(), ptx2spv_image_create(device_of(current_context()), &description, image));
}

static void release_array(void *self)
{
    ptx2spv_image_destroy(((CUarray)self)->image);
}

/* A side halves at each level down to 1. A side of 0 marks an axis that the array lacks, and stays 0. */
static size_t side_at_level(size_t side, unsigned level)
{
    return side >> level ? side >> level : side > 0;
}

static CUarray describe_level(CUarray array, ptx2spv_image *image, const CUDA_ARRAY3D_DESCRIPTOR *requested,
                              unsigned level)
{
    array->context = current_context();
    array->image = image;
    array->level = level;
    array->description = *requested;
    array->description.Width = side_at_level(requested->Width, level);
    array->description.Height = side_at_level(requested->Height, level);
    array->description.Depth = side_at_level(requested->Depth, has_layers(requested) ? 0 : level);
    return array;
}

static CUresult create_array(CUarray *array, const CUDA_ARRAY3D_DESCRIPTOR *requested)
{
    ptx2spv_image *image = NULL;
    TRY(array && requested ? create_image(requested, 0, &image) : CUDA_ERROR_INVALID_VALUE);
    *array = describe_level(create_object(sizeof **array, KIND_ARRAY, current_context(), release_array), image,
                            requested, 0);
    return CUDA_SUCCESS;
}

EXPORT CUresult cuArray3DCreate_v2(CUarray *array, const CUDA_ARRAY3D_DESCRIPTOR *description)
{
    return IN_CONTEXT(create_array(array, description));
}

/* The 2-D form has no flags, but CUDA allows surfaces on its arrays, so it always asks for them. */
static CUresult create_flat_array(CUarray *array, const CUDA_ARRAY_DESCRIPTOR *flat)
{
    CUDA_ARRAY3D_DESCRIPTOR requested = {flat->Width,  flat->Height,      0,
                                         flat->Format, flat->NumChannels, CUDA_ARRAY3D_SURFACE_LDST};
    return create_array(array, &requested);
}

EXPORT CUresult cuArrayCreate_v2(CUarray *array, const CUDA_ARRAY_DESCRIPTOR *description)
{
    return IN_CONTEXT(description ? create_flat_array(array, description) : CUDA_ERROR_INVALID_VALUE);
}

EXPORT CUresult cuArrayDestroy(CUarray array)
{
    return STARTED(WITH(array, ARRAY, array->base.context ? destroy_object(array) : CUDA_ERROR_INVALID_VALUE));
}

EXPORT CUresult cuArray3DGetDescriptor_v2(CUDA_ARRAY3D_DESCRIPTOR *description, CUarray array)
{
    return STARTED(WITH(array, ARRAY, GIVE(description, array->description)));
}

static CUDA_ARRAY_DESCRIPTOR flatten(const CUDA_ARRAY3D_DESCRIPTOR *full)
{
    return (CUDA_ARRAY_DESCRIPTOR){full->Width, full->Height, full->Format, full->NumChannels};
}

EXPORT CUresult cuArrayGetDescriptor_v2(CUDA_ARRAY_DESCRIPTOR *description, CUarray array)
{
    return STARTED(WITH(array, ARRAY, GIVE(description, flatten(&array->description))));
}

static void release_mipmapped(void *self)
{
    CUmipmappedArray array = self;
    release_array(array->levels.items[0]);
    for (size_t i = 0; i < array->levels.count; i++)
        destroy_object(array->levels.items[i]);
    free(array->levels.items);
}

/* CUDA clamps the number of levels to those that the size has. */
static CUresult create_mipmapped(CUmipmappedArray *array, const CUDA_ARRAY3D_DESCRIPTOR *requested, unsigned wanted)
{
    size_t sides = requested->Width | requested->Height | (has_layers(requested) ? 0 : requested->Depth);
    unsigned levels = 1;
    while (levels < wanted && (sides >>= 1))
        levels++;
    ptx2spv_image *image = NULL;
    TRY(create_image(requested, levels, &image));
    *array = create_object(sizeof **array, KIND_MIPMAPPED_ARRAY, current_context(), release_mipmapped);
    for (unsigned i = 0; i < levels; i++) {
        CUarray level = create_object(sizeof *level, KIND_ARRAY, NULL, NULL);
        vector_push(&(*array)->levels, describe_level(level, image, requested, i));
    }
    return CUDA_SUCCESS;
}

EXPORT CUresult cuMipmappedArrayCreate(CUmipmappedArray *array, const CUDA_ARRAY3D_DESCRIPTOR *description,
                                       unsigned levels)
{
    return IN_CONTEXT(array && description ? create_mipmapped(array, description, levels) : CUDA_ERROR_INVALID_VALUE);
}

EXPORT CUresult cuMipmappedArrayGetLevel(CUarray *result, CUmipmappedArray array, unsigned level)
{
    return STARTED(
        WITH(array, MIPMAPPED_ARRAY,
             level < array->levels.count ? GIVE(result, array->levels.items[level]) : CUDA_ERROR_INVALID_VALUE));
}

EXPORT CUresult cuMipmappedArrayDestroy(CUmipmappedArray array)
{
    return STARTED(WITH(array, MIPMAPPED_ARRAY, destroy_object(array)));
}
