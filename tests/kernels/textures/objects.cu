// Each of CUDA's texture and surface functions, as nvcc writes them.
// compilers: nvcc nvcc-G
//
// run: -k plane --block 2 texture(f32x1 2,2 linear){f32 0 1 2 3} texture(u8x4 2,1 read-normalized){u8 0 51 102 255 255 0 0 0} out:f32[12]
// expect: f32 ulp=1 0.5 0 0.2 0.4 1 2 2.5 1 0 0 0 3
//
// run: -k line --block 3 texture(s16x2 2 linear-memory){s16 -1 2 3 -4} texture(f16x1 2,1){f16 1.5 -2} out:s32[9]
// expect: s32 -1 2 3 3 -4 -4 0 0 -4
//
// run: -k layers texture(u32x1 1,1,2){u32 5 6} texture(u32x1 1,1 layers=2){u32 7 8} texture(u32x1 2 layers=2){u32 1..4} out:u32[3]
// expect: u32 6 8 3
//
// run: -k cubes --block 6 texture(s8x1 1,1 cube layers=6){s8 -1..-6} texture(s8x1 1,1 cube layers=12){s8 0..11} out:s32[12]
// expect: s32 -1 6 -2 7 -3 8 -4 9 -5 10 -6 11
//
// run: -k levels texture(f32x1 4,4 levels=3 linear-levels){f32 8*16 4*4 0} out:f32[3]
// expect: f32 abs=0.05 8 2 4
//
// run: -k invert --block 2,2 surface(u8x4 2,2){u8 0..15} surface(f32x2 2,1,2){f32 0*8}
// expect: u8 255..240 f32 0 0 1 0 0 1 1 1
//
// run: -k through_memory --block 2 in:{texture(u32x1 1){u32 10} texture(u32x1 1 in-memory){u32 20}} out:u32[2]
// expect: u32 10 20
#include <cuda_runtime.h>

extern "C" __global__ void plane(cudaTextureObject_t grey, cudaTextureObject_t colour, float *out)
{
    out += 6 * threadIdx.x;
    out[0] = tex2D<float>(grey, 1, 0.5f + threadIdx.x);
    float4 texel = tex2D<float4>(colour, threadIdx.x, 0);
    out[1] = texel.x;
    out[2] = texel.y;
    out[3] = texel.z;
    out[4] = texel.w;
    float4 corners = tex2Dgather<float4>(grey, 1, 1, 0);
    out[5] = threadIdx.x ? corners.y : corners.x;
}

extern "C" __global__ void line(cudaTextureObject_t pairs, cudaTextureObject_t halves, int *out)
{
    short2 pair = tex1Dfetch<short2>(pairs, threadIdx.x);
    out[3 * threadIdx.x] = pair.x;
    out[3 * threadIdx.x + 1] = pair.y;
    out[3 * threadIdx.x + 2] = 2 * tex1D<float>(halves, threadIdx.x);
}

extern "C" __global__ void layers(cudaTextureObject_t volume, cudaTextureObject_t planes, cudaTextureObject_t lines,
                                  unsigned *out)
{
    out[0] = tex3D<unsigned>(volume, 0, 0, 1);
    out[1] = tex2DLayered<unsigned>(planes, 0, 0, 1);
    out[2] = tex1DLayered<unsigned>(lines, 0, 1);
}

extern "C" __global__ void cubes(cudaTextureObject_t one, cudaTextureObject_t two, int *out)
{
    float toward[3] = {};
    toward[threadIdx.x / 2] = threadIdx.x % 2 ? -3 : 3;
    out[2 * threadIdx.x] = texCubemap<signed char>(one, toward[0], toward[1], toward[2]);
    out[2 * threadIdx.x + 1] = texCubemapLayered<signed char>(two, toward[0], toward[1], toward[2], 1);
}

extern "C" __global__ void levels(cudaTextureObject_t pyramid, float *out)
{
    out[0] = tex2D<float>(pyramid, 0.5f, 0.5f);
    out[1] = tex2DLod<float>(pyramid, 0.5f, 0.5f, 1.5f);
    out[2] = tex2DGrad<float>(pyramid, 0.5f, 0.5f, make_float2(0.5f, 0), make_float2(0, 0.25f));
}

extern "C" __global__ void invert(cudaSurfaceObject_t colours, cudaSurfaceObject_t volume)
{
    uchar4 old = surf2Dread<uchar4>(colours, threadIdx.x * sizeof old, threadIdx.y);
    surf2Dwrite(make_uchar4(~old.x, ~old.y, ~old.z, ~old.w), colours, threadIdx.x * sizeof old, threadIdx.y);
    surf3Dwrite(make_float2(threadIdx.x, threadIdx.y), volume, threadIdx.x * sizeof(float2), 0, threadIdx.y);
}

extern "C" __global__ void through_memory(const cudaTextureObject_t *textures, unsigned *out)
{
    out[threadIdx.x] = tex1D<unsigned>(textures[threadIdx.x], 0);
}
