/* Texture and surface objects. */
#include "cuda/driver/memory.h"

#include <string.h>

/* A texture or surface object. Its key is the handle that kernels get. It keeps the descriptions that it was made from,
 * so that the program can read them back. */
typedef struct view_object {
    object base;
    CUDA_RESOURCE_DESC resource;
    CUDA_TEXTURE_DESC sampling;
    CUDA_RESOURCE_VIEW_DESC view;
} view_object;

static void release_view(void *self)
{
    object *base = self;
    result_of(base->context, ptx2spv_handle_destroy(device_of(base->context), base->key));
}

static CUresult describe_memory(ptx2spv_texture_description *out, CUdeviceptr address, size_t width, size_t height)
{
    located_memory memory = locate(address, CU_MEMORYTYPE_DEVICE);
    if (memory.device != current_context()->device || (width | height) > UINT32_MAX)
        return CUDA_ERROR_INVALID_VALUE;
    out->address = memory.whole.address + memory.offset;
    out->width = (uint32_t)width;
    out->height = (uint32_t)height;
    return CUDA_SUCCESS;
}

static CUresult describe_array(ptx2spv_texture_description *out, CUarray array, uint32_t level_count)
{
    out->image = array->image;
    out->first_level = array->level;
    out->level_count = level_count;
    return texel_format_of(array->description.Format, array->description.NumChannels, &out->format);
}

static CUresult describe_resource(ptx2spv_texture_description *out, const CUDA_RESOURCE_DESC *resource)
{
    const __typeof__(resource->res) *of = &resource->res;
    switch (resource->resType) {
    case CU_RESOURCE_TYPE_ARRAY:
        return WITH(of->array.hArray, ARRAY, describe_array(out, of->array.hArray, 1));
    case CU_RESOURCE_TYPE_MIPMAPPED_ARRAY:
        return WITH(of->mipmap.hMipmappedArray, MIPMAPPED_ARRAY,
                    describe_array(out, of->mipmap.hMipmappedArray->levels.items[0], 0));
    case CU_RESOURCE_TYPE_LINEAR:
        TRY(texel_format_of(of->linear.format, of->linear.numChannels, &out->format));
        return describe_memory(out, of->linear.devPtr, of->linear.sizeInBytes / ptx2spv_texel_bytes(out->format), 0);
    case CU_RESOURCE_TYPE_PITCH2D:
        TRY(texel_format_of(of->pitch2D.format, of->pitch2D.numChannels, &out->format));
        out->row_pitch = of->pitch2D.pitchInBytes;
        return describe_memory(out, of->pitch2D.devPtr, of->pitch2D.width, of->pitch2D.height);
    default:
        return CUDA_ERROR_INVALID_VALUE;
    }
}

static CUresult describe_view(ptx2spv_texture_description *out, const CUDA_RESOURCE_VIEW_DESC *view, bool is_mipmapped)
{
    static const ptx2spv_channel_type types[] = {PTX2SPV_CHANNEL_U8,  PTX2SPV_CHANNEL_S8,  PTX2SPV_CHANNEL_U16,
                                                 PTX2SPV_CHANNEL_S16, PTX2SPV_CHANNEL_U32, PTX2SPV_CHANNEL_S32,
                                                 PTX2SPV_CHANNEL_F16, PTX2SPV_CHANNEL_F32};
    int index = view->format - CU_RES_VIEW_FORMAT_UINT_1X8;
    if (view->format > CU_RES_VIEW_FORMAT_FLOAT_4X32)
        return ptx2spv_cuda_refuse("a compressed, packed or planar format");
    if (!out->image || view->lastMipmapLevel < view->firstMipmapLevel || view->lastLayer < view->firstLayer)
        return CUDA_ERROR_INVALID_VALUE;
    if (index >= 0)
        out->format = (ptx2spv_texel_format){types[index / CHANNEL_COUNTS], 1U << index % CHANNEL_COUNTS};
    if (is_mipmapped) {
        out->first_level = view->firstMipmapLevel;
        out->level_count = view->lastMipmapLevel - view->firstMipmapLevel + 1;
    }
    out->first_layer = view->firstLayer;
    out->layer_count = view->lastLayer ? view->lastLayer - view->firstLayer + 1 : 0;
    return CUDA_SUCCESS;
}

static bool is_narrow_integer(ptx2spv_channel_type type)
{
    return type == PTX2SPV_CHANNEL_U8 || type == PTX2SPV_CHANNEL_S8 || type == PTX2SPV_CHANNEL_U16 ||
           type == PTX2SPV_CHANNEL_S16;
}

/* CUDA ignores the filter and the address modes of linear memory, where a fetch out of range gives zero. */
static void describe_sampling(ptx2spv_texture_description *out, const CUDA_TEXTURE_DESC *sampling, CUresourcetype type)
{
    if (!(sampling->flags & CU_TRSF_READ_AS_INTEGER) && is_narrow_integer(out->format.type))
        out->flags |= PTX2SPV_TEXTURE_READ_NORMALIZED;
    out->flags |= sampling->flags & CU_TRSF_SRGB ? PTX2SPV_TEXTURE_SRGB : 0;
    if (type == CU_RESOURCE_TYPE_LINEAR) {
        out->address_modes[0] = PTX2SPV_ADDRESS_BORDER;
        return;
    }
    out->flags |= sampling->flags & CU_TRSF_NORMALIZED_COORDINATES ? PTX2SPV_TEXTURE_NORMALIZED_COORDINATES : 0;
    out->flags |= sampling->flags & CU_TRSF_SEAMLESS_CUBEMAP ? PTX2SPV_TEXTURE_SEAMLESS_CUBE : 0;
    out->flags |= sampling->filterMode == CU_TR_FILTER_MODE_LINEAR ? PTX2SPV_TEXTURE_LINEAR_FILTER : 0;
    for (size_t i = 0; i < COUNT_OF(out->address_modes); i++)
        out->address_modes[i] = sampling->addressMode[i];
    memcpy(out->border.floats, sampling->borderColor, sizeof out->border);
    if (type == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY) {
        out->flags |= sampling->mipmapFilterMode == CU_TR_FILTER_MODE_LINEAR ? PTX2SPV_TEXTURE_LINEAR_LEVELS : 0;
        out->level_bias = sampling->mipmapLevelBias;
        out->min_level = sampling->minMipmapLevelClamp;
        out->max_level = sampling->maxMipmapLevelClamp;
    }
}

static view_object *register_view(object_kind kind, ptx2spv_handle handle, const CUDA_RESOURCE_DESC *resource)
{
    view_object *created = create_keyed_object(sizeof *created, kind, current_context(), release_view, handle);
    created->resource = *resource;
    return created;
}

static CUresult create_texture(CUtexObject *texture, const CUDA_RESOURCE_DESC *resource,
                               const CUDA_TEXTURE_DESC *sampling, const CUDA_RESOURCE_VIEW_DESC *view)
{
    ptx2spv_texture_description description = {0};
    ptx2spv_handle handle;
    TRY(texture && resource && sampling ? describe_resource(&description, resource) : CUDA_ERROR_INVALID_VALUE);
    if (view)
        TRY(describe_view(&description, view, resource->resType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY));
    describe_sampling(&description, sampling, resource->resType);
    TRY(result_of(current_context(), ptx2spv_texture_create(device_of(current_context()), &description, &handle)));
    view_object *created = register_view(KIND_TEXTURE, handle, resource);
    created->sampling = *sampling;
    created->view = view ? *view : (CUDA_RESOURCE_VIEW_DESC){0};
    return GIVE(texture, handle);
}

EXPORT CUresult cuTexObjectCreate(CUtexObject *texture, const CUDA_RESOURCE_DESC *resource,
                                  const CUDA_TEXTURE_DESC *sampling, const CUDA_RESOURCE_VIEW_DESC *view)
{
    return IN_CONTEXT(create_texture(texture, resource, sampling, view));
}

static CUresult create_surface(CUsurfObject *surface, const CUDA_RESOURCE_DESC *resource)
{
    ptx2spv_handle handle;
    if (!surface || !resource || resource->resType != CU_RESOURCE_TYPE_ARRAY)
        return CUDA_ERROR_INVALID_VALUE;
    CUarray array = resource->res.array.hArray;
    TRY(WITH(array, ARRAY,
             array->context->device == current_context()->device ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE));
    TRY(result_of(current_context(), ptx2spv_surface_create(array->image, array->level, &handle)));
    return GIVE(surface, register_view(KIND_SURFACE, handle, resource)->base.key);
}

EXPORT CUresult cuSurfObjectCreate(CUsurfObject *surface, const CUDA_RESOURCE_DESC *resource)
{
    return IN_CONTEXT(create_surface(surface, resource));
}

static view_object *find_view(object_kind kind, uint64_t handle)
{
    return find_keyed_object(kind, current_context()->device, handle);
}

static CUresult destroy_view(object_kind kind, uint64_t handle)
{
    view_object *found = find_view(kind, handle);
    if (!handle)
        return CUDA_SUCCESS;
    return found ? destroy_object(found) : CUDA_ERROR_INVALID_VALUE;
}

EXPORT CUresult cuTexObjectDestroy(CUtexObject texture)
{
    return IN_CONTEXT(destroy_view(KIND_TEXTURE, texture));
}

EXPORT CUresult cuSurfObjectDestroy(CUsurfObject surface)
{
    return IN_CONTEXT(destroy_view(KIND_SURFACE, surface));
}

#define GIVE_MEMBER(result, kind, handle, member) \
    IN_CONTEXT(find_view(kind, handle) ? GIVE(result, find_view(kind, handle)->member) : CUDA_ERROR_INVALID_VALUE)

EXPORT CUresult cuTexObjectGetResourceDesc(CUDA_RESOURCE_DESC *description, CUtexObject texture)
{
    return GIVE_MEMBER(description, KIND_TEXTURE, texture, resource);
}

EXPORT CUresult cuTexObjectGetTextureDesc(CUDA_TEXTURE_DESC *description, CUtexObject texture)
{
    return GIVE_MEMBER(description, KIND_TEXTURE, texture, sampling);
}

EXPORT CUresult cuTexObjectGetResourceViewDesc(CUDA_RESOURCE_VIEW_DESC *description, CUtexObject texture)
{
    return GIVE_MEMBER(description, KIND_TEXTURE, texture, view);
}

EXPORT CUresult cuSurfObjectGetResourceDesc(CUDA_RESOURCE_DESC *description, CUsurfObject surface)
{
    return GIVE_MEMBER(description, KIND_SURFACE, surface, resource);
}
