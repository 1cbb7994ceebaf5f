/* Arrays, and the formats of their texels. The flags of an array are the same in both APIs. */
#include "cuda/runtime/runtime.h"

#include <limits.h>
#include <string.h>

static const struct plain_format {
    CUarray_format format;
    cudaChannelFormatKind kind;
    int bits;
} plain_formats[] = {
    {CU_AD_FORMAT_UNSIGNED_INT8, cudaChannelFormatKindUnsigned, 8},
    {CU_AD_FORMAT_UNSIGNED_INT16, cudaChannelFormatKindUnsigned, 16},
    {CU_AD_FORMAT_UNSIGNED_INT32, cudaChannelFormatKindUnsigned, 32},
    {CU_AD_FORMAT_SIGNED_INT8, cudaChannelFormatKindSigned, 8},
    {CU_AD_FORMAT_SIGNED_INT16, cudaChannelFormatKindSigned, 16},
    {CU_AD_FORMAT_SIGNED_INT32, cudaChannelFormatKindSigned, 32},
    {CU_AD_FORMAT_HALF, cudaChannelFormatKindFloat, 16},
    {CU_AD_FORMAT_FLOAT, cudaChannelFormatKindFloat, 32},
};

/* The normalized formats come in the same order in both APIs, so adding this converts a kind to a format. */
enum {
    NORMALIZED_KIND_TO_FORMAT = CU_AD_FORMAT_UNORM_INT8X1 - cudaChannelFormatKindUnsignedNormalized8X1
};

EXPORT cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w, cudaChannelFormatKind kind)
{
    return (cudaChannelFormatDesc){x, y, z, w, kind};
}

static cudaChannelFormatDesc repeat_channel(int bits, unsigned count, cudaChannelFormatKind kind)
{
    return (cudaChannelFormatDesc){bits, count > 1 ? bits : 0, count > 2 ? bits : 0, count > 2 ? bits : 0, kind};
}

cudaChannelFormatDesc channels_of(CUarray_format format, unsigned count)
{
    for (size_t i = 0; i < COUNT_OF(plain_formats); i++) {
        if (plain_formats[i].format == format)
            return repeat_channel(plain_formats[i].bits, count, plain_formats[i].kind);
    }
    int index = format - CU_AD_FORMAT_UNORM_INT8X1;
    return repeat_channel(index / CHANNEL_COUNTS % 2 ? 16 : 8, 1U << index % CHANNEL_COUNTS,
                          format - NORMALIZED_KIND_TO_FORMAT);
}

cudaError_t format_of(const cudaChannelFormatDesc *channels, CUarray_format *format, unsigned *count)
{
    if (!channels)
        return cudaErrorInvalidValue;
    *count = channels->w ? 4 : 1 + (channels->y != 0);
    *format = 0;
    for (size_t i = 0; i < COUNT_OF(plain_formats); i++) {
        if (plain_formats[i].kind == channels->f && plain_formats[i].bits == channels->x)
            *format = plain_formats[i].format;
    }
    if (channels->f >= cudaChannelFormatKindUnsignedNormalized8X1 &&
        channels->f <= cudaChannelFormatKindSignedNormalized16X4)
        *format = channels->f + NORMALIZED_KIND_TO_FORMAT;
    else if (channels->f > cudaChannelFormatKindNone)
        return ptx2spv_cuda_refuse("a compressed, packed or planar format");
    if (!*format)
        return cudaErrorInvalidChannelDescriptor;
    cudaChannelFormatDesc regular = channels_of(*format, *count);
    return memcmp(&regular, channels, sizeof regular) ? cudaErrorInvalidChannelDescriptor : cudaSuccess;
}

cudaError_t measure_array(CUarray array, size_t *texel_bytes, size_t *row_bytes)
{
    CUDA_ARRAY3D_DESCRIPTOR description;
    TRY(cuArray3DGetDescriptor_v2(&description, array));
    cudaChannelFormatDesc channels = channels_of(description.Format, description.NumChannels);
    *texel_bytes = (size_t)(channels.x + channels.y + channels.z + channels.w) / CHAR_BIT;
    *row_bytes = *texel_bytes * description.Width;
    return cudaSuccess;
}

EXPORT cudaError_t cudaMalloc3DArray(CUarray *array, const cudaChannelFormatDesc *channels, cudaExtent extent,
                                     unsigned flags)
{
    CUDA_ARRAY3D_DESCRIPTOR requested = {extent.width, extent.height, extent.depth, .Flags = flags};
    return IN_CONTEXT(
        THEN(format_of(channels, &requested.Format, &requested.NumChannels), cuArray3DCreate_v2(array, &requested)));
}

EXPORT cudaError_t cudaMallocArray(CUarray *array, const cudaChannelFormatDesc *channels, size_t width, size_t height,
                                   unsigned flags)
{
    return LOGGED(cudaMalloc3DArray(array, channels, (cudaExtent){width, height, 0}, flags));
}

EXPORT cudaError_t cudaMallocMipmappedArray(CUmipmappedArray *array, const cudaChannelFormatDesc *channels,
                                            cudaExtent extent, unsigned levels, unsigned flags)
{
    CUDA_ARRAY3D_DESCRIPTOR requested = {extent.width, extent.height, extent.depth, .Flags = flags};
    return IN_CONTEXT(THEN(format_of(channels, &requested.Format, &requested.NumChannels),
                           cuMipmappedArrayCreate(array, &requested, levels)));
}

static cudaError_t describe(cudaChannelFormatDesc *channels, cudaExtent *extent, unsigned *flags, CUarray array)
{
    CUDA_ARRAY3D_DESCRIPTOR description;
    TRY(cuArray3DGetDescriptor_v2(&description, array));
    GIVE_IF_ASKED(channels, channels_of(description.Format, description.NumChannels));
    GIVE_IF_ASKED(extent, ((cudaExtent){description.Width, description.Height, description.Depth}));
    GIVE_IF_ASKED(flags, description.Flags);
    return cudaSuccess;
}

EXPORT cudaError_t cudaArrayGetInfo(cudaChannelFormatDesc *channels, cudaExtent *extent, unsigned *flags, CUarray array)
{
    return IN_CONTEXT(describe(channels, extent, flags, array));
}

EXPORT cudaError_t cudaGetChannelDesc(cudaChannelFormatDesc *channels, CUarray array)
{
    return IN_CONTEXT(channels ? describe(channels, NULL, NULL, array) : cudaErrorInvalidValue);
}
