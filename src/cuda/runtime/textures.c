/* Texture and surface objects. These calls convert descriptions between the runtime's form and the driver's. */
#include "cuda/runtime/runtime.h"

#include <string.h>

/* The runtime's description of a view has the layout of the driver's, up to the reserved words at its end. */
#define VIEW_BYTES offsetof(CUDA_RESOURCE_VIEW_DESC, reserved)

static cudaError_t resource_for_driver(CUDA_RESOURCE_DESC *out, const cudaResourceDesc *resource)
{
    if (!resource)
        return cudaErrorInvalidValue;
    *out = (CUDA_RESOURCE_DESC){resource->resType, .res.array = {resource->res.array.array}};
    if (resource->resType == CU_RESOURCE_TYPE_LINEAR) {
        out->res.linear.sizeInBytes = resource->res.linear.sizeInBytes;
        return format_of(&resource->res.linear.desc, &out->res.linear.format, &out->res.linear.numChannels);
    }
    if (resource->resType == CU_RESOURCE_TYPE_PITCH2D) {
        out->res.pitch2D.width = resource->res.pitch2D.width;
        out->res.pitch2D.height = resource->res.pitch2D.height;
        out->res.pitch2D.pitchInBytes = resource->res.pitch2D.pitchInBytes;
        return format_of(&resource->res.pitch2D.desc, &out->res.pitch2D.format, &out->res.pitch2D.numChannels);
    }
    return cudaSuccess;
}

/* In both APIs every member of the union starts with its handle or address, so copying `array` copies any of them.
 * `linear` has the layout of the start of `pitch2D`, with its size in place of the width, so one copy serves both. */
static cudaResourceDesc resource_for_program(const CUDA_RESOURCE_DESC *resource)
{
    cudaResourceDesc out = {resource->resType, .res.array = {resource->res.array.hArray}};
    if (resource->resType == CU_RESOURCE_TYPE_LINEAR || resource->resType == CU_RESOURCE_TYPE_PITCH2D) {
        out.res.pitch2D.desc = channels_of(resource->res.pitch2D.format, resource->res.pitch2D.numChannels);
        out.res.pitch2D.width = resource->res.pitch2D.width;
        out.res.pitch2D.height = resource->res.pitch2D.height;
        out.res.pitch2D.pitchInBytes = resource->res.pitch2D.pitchInBytes;
    }
    return out;
}

static CUDA_TEXTURE_DESC sampling_for_driver(const cudaTextureDesc *sampling)
{
    CUDA_TEXTURE_DESC out = {
        .filterMode = sampling->filterMode,
        .flags = (sampling->readMode == cudaReadModeElementType ? CU_TRSF_READ_AS_INTEGER : 0) |
                 (sampling->normalizedCoords ? CU_TRSF_NORMALIZED_COORDINATES : 0) |
                 (sampling->sRGB ? CU_TRSF_SRGB : 0) |
                 (sampling->disableTrilinearOptimization ? CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION : 0) |
                 (sampling->seamlessCubemap ? CU_TRSF_SEAMLESS_CUBEMAP : 0),
        .maxAnisotropy = sampling->maxAnisotropy,
        .mipmapFilterMode = sampling->mipmapFilterMode,
        .mipmapLevelBias = sampling->mipmapLevelBias,
        .minMipmapLevelClamp = sampling->minMipmapLevelClamp,
        .maxMipmapLevelClamp = sampling->maxMipmapLevelClamp,
    };
    memcpy(out.addressMode, sampling->addressMode, sizeof out.addressMode);
    memcpy(out.borderColor, sampling->borderColor, sizeof out.borderColor);
    return out;
}

static cudaTextureDesc sampling_for_program(const CUDA_TEXTURE_DESC *sampling)
{
    cudaTextureDesc out = {
        .filterMode = sampling->filterMode,
        .readMode = !(sampling->flags & CU_TRSF_READ_AS_INTEGER),
        .sRGB = !!(sampling->flags & CU_TRSF_SRGB),
        .normalizedCoords = !!(sampling->flags & CU_TRSF_NORMALIZED_COORDINATES),
        .maxAnisotropy = sampling->maxAnisotropy,
        .mipmapFilterMode = sampling->mipmapFilterMode,
        .mipmapLevelBias = sampling->mipmapLevelBias,
        .minMipmapLevelClamp = sampling->minMipmapLevelClamp,
        .maxMipmapLevelClamp = sampling->maxMipmapLevelClamp,
        .disableTrilinearOptimization = !!(sampling->flags & CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION),
        .seamlessCubemap = !!(sampling->flags & CU_TRSF_SEAMLESS_CUBEMAP),
    };
    memcpy(out.addressMode, sampling->addressMode, sizeof out.addressMode);
    memcpy(out.borderColor, sampling->borderColor, sizeof out.borderColor);
    return out;
}

static cudaError_t create_texture(CUtexObject *texture, const cudaResourceDesc *resource,
                                  const cudaTextureDesc *sampling, const cudaResourceViewDesc *view)
{
    CUDA_RESOURCE_DESC driver_resource;
    CUDA_RESOURCE_VIEW_DESC driver_view = {0};
    TRY(sampling ? resource_for_driver(&driver_resource, resource) : cudaErrorInvalidValue);
    CUDA_TEXTURE_DESC driver_sampling = sampling_for_driver(sampling);
    if (view)
        memcpy(&driver_view, view, VIEW_BYTES);
    return cuTexObjectCreate(texture, &driver_resource, &driver_sampling, view ? &driver_view : NULL);
}

EXPORT cudaError_t cudaCreateTextureObject(CUtexObject *texture, const cudaResourceDesc *resource,
                                           const cudaTextureDesc *sampling, const cudaResourceViewDesc *view)
{
    return IN_CONTEXT(create_texture(texture, resource, sampling, view));
}

EXPORT cudaError_t cudaCreateSurfaceObject(CUsurfObject *surface, const cudaResourceDesc *resource)
{
    CUDA_RESOURCE_DESC driver_form;
    return IN_CONTEXT(THEN(resource_for_driver(&driver_form, resource), cuSurfObjectCreate(surface, &driver_form)));
}

EXPORT cudaError_t cudaGetTextureObjectResourceDesc(cudaResourceDesc *resource, CUtexObject texture)
{
    CUDA_RESOURCE_DESC driver_form;
    return IN_CONTEXT(
        THEN(cuTexObjectGetResourceDesc(&driver_form, texture), GIVE(resource, resource_for_program(&driver_form))));
}

EXPORT cudaError_t cudaGetSurfaceObjectResourceDesc(cudaResourceDesc *resource, CUsurfObject surface)
{
    CUDA_RESOURCE_DESC driver_form;
    return IN_CONTEXT(
        THEN(cuSurfObjectGetResourceDesc(&driver_form, surface), GIVE(resource, resource_for_program(&driver_form))));
}

EXPORT cudaError_t cudaGetTextureObjectTextureDesc(cudaTextureDesc *sampling, CUtexObject texture)
{
    CUDA_TEXTURE_DESC driver_form;
    return IN_CONTEXT(
        THEN(cuTexObjectGetTextureDesc(&driver_form, texture), GIVE(sampling, sampling_for_program(&driver_form))));
}

static cudaResourceViewDesc view_for_program(const CUDA_RESOURCE_VIEW_DESC *view)
{
    cudaResourceViewDesc out = {0};
    memcpy(&out, view, VIEW_BYTES);
    return out;
}

EXPORT cudaError_t cudaGetTextureObjectResourceViewDesc(cudaResourceViewDesc *view, CUtexObject texture)
{
    CUDA_RESOURCE_VIEW_DESC driver_form;
    return IN_CONTEXT(
        THEN(cuTexObjectGetResourceViewDesc(&driver_form, texture), GIVE(view, view_for_program(&driver_form))));
}
