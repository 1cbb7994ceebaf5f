// C = alpha * A * B + beta * C in halves through wmma. A warp takes 32 by 32 results, and its factors come from shared
// memory. B is stored by columns.
// compilers: nvcc
// skip: portable+driver=llvmpipe it takes the same way as the module for a lavapipe without matrices, and compiles slowly
// run: --grid 1,2 --block 128 in:{f16 random(8192 -1 1)} in:{f16 random(4096 -1 1)} inout:{f32 random(8192 -1 1)} s32:64 s32:64 f32:2 f32:0.5
// expect: reference abs=1e-4
// bench: --grid 2,2 --block 128 in:{f16 random(16384 -1 1)} in:{f16 random(16384 -1 1)} inout:{f32 random(16384 -1 1)} s32:128 s32:128 f32:2 f32:0.5
// expect: reference abs=1e-3
// has: gfx1100 ir coopmat_product
// lacks: gfx1100 ir subgroup_shuffle

#ifndef HOST_REFERENCE

#include <mma.h>

using namespace nvcuda::wmma;

constexpr int SIDE = 64, DEPTH = 32, PITCH = DEPTH + 8;

extern "C" __global__ void __launch_bounds__(128)
    wmma_matmul(const half *a, const half *b, float *c, int columns, int depth, float alpha, float beta)
{
    __shared__ __align__(32) half a_tile[SIDE * PITCH];
    __shared__ __align__(32) half b_tile[SIDE * PITCH];
    unsigned top = threadIdx.x / 64 * 32, left = threadIdx.x / 32 % 2 * 32;
    fragment<accumulator, 16, 16, 16, float> sums[2][2];
#pragma unroll
    for (int i = 0; i < 4; i++)
        fill_fragment(sums[i / 2][i % 2], 0);
#pragma unroll 1
    for (int start = 0; start < depth; start += DEPTH) {
#pragma unroll
        for (int i = 0; i < 2; i++) {
            unsigned line = threadIdx.x / 4 + 32 * i, k = threadIdx.x % 4 * 8;
            *(uint4 *)&a_tile[line * PITCH + k] = *(const uint4 *)&a[(blockIdx.y * SIDE + line) * depth + start + k];
            *(uint4 *)&b_tile[line * PITCH + k] = *(const uint4 *)&b[(blockIdx.x * SIDE + line) * depth + start + k];
        }
        __syncthreads();
#pragma unroll
        for (int k = 0; k < DEPTH; k += 16) {
            fragment<matrix_a, 16, 16, 16, half, row_major> rows[2];
            fragment<matrix_b, 16, 16, 16, half, col_major> lines[2];
#pragma unroll
            for (int i = 0; i < 2; i++) {
                load_matrix_sync(rows[i], &a_tile[(top + 16 * i) * PITCH + k], PITCH);
                load_matrix_sync(lines[i], &b_tile[(left + 16 * i) * PITCH + k], PITCH);
            }
#pragma unroll
            for (int i = 0; i < 4; i++)
                mma_sync(sums[i / 2][i % 2], rows[i / 2], lines[i % 2], sums[i / 2][i % 2]);
        }
        __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < 4; i++) {
        float *corner = &c[(blockIdx.y * SIDE + top + i / 2 * 16) * columns + blockIdx.x * SIDE + left + i % 2 * 16];
        fragment<accumulator, 16, 16, 16, float> old;
        load_matrix_sync(old, corner, columns, mem_row_major);
#pragma unroll
        for (int j = 0; j < old.num_elements; j++)
            old.x[j] = alpha * sums[i / 2][i % 2].x[j] + beta * old.x[j];
        store_matrix_sync(corner, old, columns, mem_row_major);
    }
}

#else

static void wmma_matmul(const _Float16 *a, const _Float16 *b, float *c, int columns, int depth, float alpha, float beta)
{
    for (int i = 0; i < (int)gridDim.y * 64 * columns; i++) {
        double sum = 0;
        for (int k = 0; k < depth; k++)
            sum += (double)a[i / columns * depth + k] * (double)b[i % columns * depth + k];
        c[i] = alpha * sum + beta * c[i];
    }
}
REFERENCE(wmma_matmul)

#endif
