// Enlarges a high-dynamic-range texture with the bilinear filter, maps its tones in halves, and stores 8-bit colours.
#ifdef __NVCC__
#include <cuda_fp16.h>
#endif

// Reinhard's x / (1 + x), and a square root in place of the sRGB curve.
static __device__ float2 compress(float first, float second, __half2 exposure)
{
    __half2 light = __hmul2(__floats2half2_rn(first, second), exposure);
    __half2 tone = __h2div(light, __hadd2(light, __float2half2_rn(1)));
    return __half22float2(__hfma2(h2sqrt(tone), __float2half2_rn(255), __float2half2_rn(0.5f)));
}

__global__ void tone_map(cudaTextureObject_t scene, cudaSurfaceObject_t picture, int width, int height, float exposure)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height)
        return;
    float4 light = tex2D<float4>(scene, (x + 0.5f) / width, (y + 0.5f) / height);
    float2 red_green = compress(light.x, light.y, __float2half2_rn(exposure));
    float2 blue = compress(light.z, 0, __float2half2_rn(exposure));
    surf2Dwrite(make_uchar4(red_green.x, red_green.y, blue.x, 255), picture, x * sizeof(uchar4), y);
}
