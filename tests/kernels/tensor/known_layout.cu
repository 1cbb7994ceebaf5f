// wmma promises no layout, but programs count on NVIDIA's. These keep it, even where the device has its own matrices.
// compilers: nvcc
// skip: portable+driver=llvmpipe it takes the same way as the module for a lavapipe without matrices, and compiles slowly
// nvcc-options: -arch=compute_80
// run: -k scales_rows --block 32 in:{f16 1*256} out:f32[256]
// expect: f32 0*16 16*16 32*16 48*16 64*16 80*16 96*16 112*16 (-16)*128
// run: -k stores_registers --block 32 in:{f16 0..255} out:f32[32]
// expect: f32 (1928..2024:32)*8
// run: -k loops_by_lane --block 32 in:{f16 1*256} out:f32[256]
// expect: f32 ((16*16) (32*16) (64*16) (128*16) (256*16) (512*16) (1024*16) (2048*16))*2
// run: -k stores_by_element --block 32 in:{f16 0..255} out:f32[256]
// expect: f32 (0 0 1 1)*8 0*224
// run: -k mixes_registers --block 32 in:{f16 0..255} out:f32[256]
// expect: f32 (1920 3856 1952 3920 1984 3984 2016 4048 2048..2160:16)*8 (1920..2160:16)*8
// run: -k clears_in_a_loop --block 32 in:{f16 1*256} out:f32[256] in:{u32 0} u32:1
// expect: f32 (0 0 16*6)*32
// lacks: gfx1100 ir coopmat_product
// has: gfx1100 ir staged_product
// has: gfx1100 remarks which lane holds what

#include <mma.h>

using namespace nvcuda::wmma;

// Every element is the sum of a column of `b`.
static __device__ fragment<accumulator, 16, 16, 16, float> sum_columns(const half *b)
{
    fragment<matrix_a, 16, 16, 16, half, row_major> ones;
    fragment<matrix_b, 16, 16, 16, half, row_major> factor;
    fragment<accumulator, 16, 16, 16, float> sums;
    fill_fragment(ones, 1);
    fill_fragment(sums, 0);
    load_matrix_sync(factor, b, 16);
    mma_sync(sums, ones, factor, sums);
    return sums;
}

extern "C" __global__ void __launch_bounds__(32) scales_rows(const half *b, float *out)
{
    auto sums = sum_columns(b);
    for (int i = 0; i < sums.num_elements; i++)
        sums.x[i] *= i & 2 ? -1.0f : threadIdx.x / 4;
    store_matrix_sync(out, sums, 16, mem_row_major);
}

extern "C" __global__ void __launch_bounds__(32) stores_registers(const half *b, float *out)
{
    out[threadIdx.x] = sum_columns(b).x[0] + 8;
}

extern "C" __global__ void __launch_bounds__(32) loops_by_lane(const half *b, float *out)
{
    auto sums = sum_columns(b);
#pragma unroll 1
    for (unsigned row = 0; row < threadIdx.x / 4; row++) {
        for (int i = 0; i < sums.num_elements; i++)
            sums.x[i] *= 2;
    }
    store_matrix_sync(out, sums, 16, mem_row_major);
}

extern "C" __global__ void __launch_bounds__(32) stores_by_element(const half *b, float *out)
{
    if (sum_columns(b).x[0] > 1960)
        out[threadIdx.x] = 1;
}

extern "C" __global__ void __launch_bounds__(32) mixes_registers(const half *b, float *out)
{
    auto sums = sum_columns(b);
    sums.x[1] += sums.x[0];
    store_matrix_sync(out, sums, 16, mem_row_major);
}

// The way out of the loop puts the join of the lanes' branch after it, with the next product on the way there.
extern "C" __global__ void __launch_bounds__(32)
    clears_in_a_loop(const half *b, float *out, const int *stops, int count)
{
    fragment<matrix_a, 16, 16, 16, half, row_major> rows;
    fragment<matrix_b, 16, 16, 16, half, row_major> factor;
    fragment<accumulator, 16, 16, 16, float> sums;
    fill_fragment(sums, 0);
    load_matrix_sync(rows, b, 16);
    load_matrix_sync(factor, b, 16);
#pragma unroll 1
    for (int i = 0; i < count; i++) {
        mma_sync(sums, rows, factor, sums);
        if (threadIdx.x % 4 == 0) {
            if (stops[i])
                break;
            fill_fragment(sums, 0);
        }
    }
    store_matrix_sync(out, sums, 16, mem_row_major);
}
