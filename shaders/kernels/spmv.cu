// A sparse matrix in compressed rows times a vector, a thread for each row. Some rows are empty.
// run: --grid 2 --block 128 s32:150 in:{s32 0..300:3 300*10 313..820:13} in:{s32 random(820 0 199)} in:{f32 random(820 -1 1)} in:{f32 random(200 -1 1)} out:f32[150]
// expect: reference abs=1e-5
// bench: --grid 512 --block 128 s32:65536 in:{s32 0..229376:7 229401..1048576:25} in:{s32 random(1048576 0 16383)} in:{f32 random(1048576 -1 1)} in:{f32 random(16384 -1 1)} out:f32[65536]
// expect: reference abs=1e-5

#ifndef HOST_REFERENCE

__global__ void spmv(int rows, const int *__restrict__ starts, const int *__restrict__ columns,
                     const float *__restrict__ values, const float *__restrict__ x, float *__restrict__ y)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row < rows) {
        float sum = 0;
        int end = starts[row + 1];
#pragma unroll 1
        for (int i = starts[row]; i < end; i++)
            sum += values[i] * x[columns[i]];
        y[row] = sum;
    }
}

#else

static void spmv(int rows, const int *starts, const int *columns, const float *values, const float *x, float *y)
{
    for (int i = 0, row = 0; i < starts[rows]; i++) {
        while (i >= starts[row + 1])
            row++;
        y[row] += values[i] * x[columns[i]];
    }
}
REFERENCE(spmv)

#endif
