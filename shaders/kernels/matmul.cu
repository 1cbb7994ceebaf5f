// C = A * B through tiles in shared memory, for sizes that need not be multiples of the tile.
// compilers: clang nvcc nvcc-G
// run: --grid 2,2 --block 16,16 in:{f32 random(740 -1 1)} in:{f32 random(851 -1 1)} out:f32[460] s32:20 s32:23 s32:37
// expect: reference abs=1e-5
// bench: --grid 8,8 --block 16,16 in:{f32 random(16384 -1 1)} in:{f32 random(16384 -1 1)} out:f32[16384] s32:128 s32:128 s32:128
// expect: reference abs=1e-4

#ifndef HOST_REFERENCE

#define TILE 16

__global__ void matmul(const float *a, const float *b, float *c, int rows, int columns, int depth)
{
    __shared__ float a_tile[TILE][TILE];
    __shared__ float b_tile[TILE][TILE];
    int x = threadIdx.x, y = threadIdx.y;
    int row = blockIdx.y * TILE + y;
    int column = blockIdx.x * TILE + x;
    float sum = 0;
    for (int start = 0; start < depth; start += TILE) {
        a_tile[y][x] = row < rows && start + x < depth ? a[row * depth + start + x] : 0;
        b_tile[y][x] = column < columns && start + y < depth ? b[(start + y) * columns + column] : 0;
        __syncthreads();
#pragma unroll
        for (int k = 0; k < TILE; k++)
            sum += a_tile[y][k] * b_tile[k][x];
        __syncthreads();
    }
    if (row < rows && column < columns)
        c[row * columns + column] = sum;
}

#else

static void matmul(const float *a, const float *b, float *c, int rows, int columns, int depth)
{
    for (int i = 0; i < rows * columns; i++) {
        double sum = 0;
        for (int k = 0; k < depth; k++)
            sum += (double)a[i / columns * depth + k] * b[k * columns + i % columns];
        c[i] = sum;
    }
}
REFERENCE(matmul)

#endif
