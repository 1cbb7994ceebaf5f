// Sums a piecewise function of four gathered values: short branches of arithmetic between the loads.
// run: --grid 2 --block 128 in:{f32 random(300 -4 4)} in:{s32 random(800 0 299)} out:f32[200] s32:200 f32:0.1
// expect: reference abs=1e-5
// bench: --grid 2048 --block 128 in:{f32 random(4096 -4 4)} in:{s32 random(1048576 0 4095)} out:f32[262144] s32:262144 f32:0.1
// expect: reference abs=1e-5

#ifndef HOST_REFERENCE

__global__ void activation(const float *__restrict__ values, const int *__restrict__ sources, float *__restrict__ out,
                           int n, float leak)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n)
        return;
    float sum = 0;
#pragma unroll
    for (int k = 0; k < 4; k++) {
        float x = values[sources[k * n + i]];
        if (x < 0) {
            sum += leak * x * (1 - 0.125f * x);
        } else if (x < 1) {
            sum += x * x * (3 - 2 * x);
        } else {
            float excess = x - 1;
            sum += 1 + excess * (0.5f - 0.0625f * excess);
        }
    }
    out[i] = sum;
}

#else

static void activation(const float *values, const int *sources, float *out, int n, float leak)
{
    for (int i = 0; i < 4 * n; i++) {
        double x = values[sources[i]];
        out[i % n] += x < 0 ? leak * (x - x * x / 8) : x < 1 ? 3 * pow(x, 2) - 2 * pow(x, 3) : 2 - pow(x - 5, 2) / 16;
    }
}
REFERENCE(activation)

#endif
