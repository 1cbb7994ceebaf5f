// y = a * x + y.
// compilers: clang nvcc clang-O0 nvcc-G
// run: --grid 4 --block 256 s32:1000 f32:2.5 in:{f32 random(1000 -1 1)} inout:{f32 random(1000 -1 1)}
// expect: reference abs=1e-6
// bench: --grid 4096 --block 256 s32:1048576 f32:2.5 in:{f32 random(1048576 -1 1)} inout:{f32 random(1048576 -1 1)}
// expect: reference abs=1e-6

#ifndef HOST_REFERENCE

__global__ void saxpy(int n, float a, const float *x, float *y)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        y[i] = a * x[i] + y[i];
}

#else

static void saxpy(int n, float a, const float *x, float *y)
{
    for (int i = 0; i < n; i++)
        y[i] = (double)a * x[i] + y[i];
}
REFERENCE(saxpy)

#endif
