// A 3x3 median filter, which sorts a local array whose indices are all constant once its loops are unrolled.
// compilers: clang nvcc clang-O0
// run: --grid 2,3 --block 16,8 in:{f32 random(570 0 1)} out:f32[570] s32:30 s32:19
// expect: reference
// bench: --grid 32,64 --block 16,8 in:{f32 random(262144 0 1)} out:f32[262144] s32:512 s32:512
// expect: reference

#ifndef HOST_REFERENCE

__global__ void median_filter(const float *__restrict__ in, float *__restrict__ out, int width, int height)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height)
        return;
    float window[9];
#pragma unroll
    for (int i = 0; i < 9; i++)
        window[i] = in[min(max(y + i / 3 - 1, 0), height - 1) * width + min(max(x + i % 3 - 1, 0), width - 1)];
#pragma unroll
    for (int i = 0; i < 5; i++) {
#pragma unroll
        for (int j = 1; j < 9; j++) {
            if (j <= i)
                continue;
            float low = fminf(window[i], window[j]);
            window[j] = fmaxf(window[i], window[j]);
            window[i] = low;
        }
    }
    out[y * width + x] = window[4];
}

#else

#include <algorithm>

static void median_filter(const float *in, float *out, int width, int height)
{
    for (int i = 0; i < width * height; i++) {
        float window[9], *next = window;
        for (int y = i / width - 1; y <= i / width + 1; y++) {
            for (int x = i % width - 1; x <= i % width + 1; x++)
                *next++ = in[std::clamp(y, 0, height - 1) * width + std::clamp(x, 0, width - 1)];
        }
        std::nth_element(window, window + 4, next);
        out[i] = window[4];
    }
}
REFERENCE(median_filter)

#endif
