// A separable blur's row pass. Each thread stages six values in shared memory, each under its own bounds check.
// run: --grid 2,5 --block 64 in:{f32 random(2250 0 1)} out:f32[2250] s32:450
// expect: reference abs=1e-5
// bench: --grid 4,256 --block 64 in:{f32 random(262144 0 1)} out:f32[262144] s32:1024
// expect: reference abs=1e-5

enum {
    THREADS = 64,
    STEPS = 4
};

#ifndef HOST_REFERENCE

__global__ void tile_blur(const float *in, float *out, int width)
{
    __shared__ float tile[(STEPS + 2) * THREADS];
    int first = (blockIdx.x * STEPS - 1) * THREADS + threadIdx.x;
    in += blockIdx.y * width;
    out += blockIdx.y * width;
#pragma unroll
    for (int step = 0; step < STEPS + 2; step++) {
        int x = first + step * THREADS;
        tile[step * THREADS + threadIdx.x] = x >= 0 && x < width ? in[x] : 0;
    }
    __syncthreads();
#pragma unroll
    for (int step = 1; step <= STEPS; step++) {
        int at = step * THREADS + threadIdx.x;
        if (first + step * THREADS < width)
            out[first + step * THREADS] = 0.25f * tile[at - 1] + 0.5f * tile[at] + 0.25f * tile[at + 1];
    }
}

#else

static void tile_blur(const float *in, float *out, int width)
{
    for (unsigned y = 0; y < gridDim.y; y++, in += width, out += width) {
        for (int x = 0; x < width; x++)
            out[x] = 0.25f * (x ? in[x - 1] : 0) + 0.5f * in[x] + 0.25f * (x + 1 < width ? in[x + 1] : 0);
    }
}
REFERENCE(tile_blur)

#endif
