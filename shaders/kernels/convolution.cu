// A 5x5 convolution with its weights in constant memory, which the host sets, and clamped edges.
// run: --grid 2,3 --block 16,8 --set weights {f32 random(25 -1 1)} in:{f32 random(570 0 1)} out:f32[570] s32:30 s32:19
// expect: reference abs=1e-5

__constant__ float weights[5][5];

#ifndef HOST_REFERENCE

__global__ void convolution(const float *in, float *out, int width, int height)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height)
        return;
    float sum = 0;
    for (int dy = -2; dy <= 2; dy++) {
        for (int dx = -2; dx <= 2; dx++)
            sum +=
                weights[dy + 2][dx + 2] * in[min(max(y + dy, 0), height - 1) * width + min(max(x + dx, 0), width - 1)];
    }
    out[y * width + x] = sum;
}

#else

#include <algorithm>

static void convolution(const float *in, float *out, int width, int height)
{
    for (int tap = 0; tap < 25; tap++) {
        for (int i = 0; i < width * height; i++) {
            int x = std::clamp(i % width + tap % 5 - 2, 0, width - 1);
            int y = std::clamp(i / width + tap / 5 - 2, 0, height - 1);
            out[i] += weights[tap / 5][tap % 5] * in[y * width + x];
        }
    }
}
REFERENCE(convolution)

#endif
