// A branch on an element that decides nothing but that element treats all alike, so the device's matrices stay.
// compilers: nvcc
// skip: portable+driver=llvmpipe it takes the same way as the module for a lavapipe without matrices, and compiles slowly
// nvcc-options: -arch=compute_80
// run: --block 32 in:{f16 (1 4)*128} out:f32[256]
// expect: f32 (144 192)*128
// has: gfx1100 ir coopmat_product

#include <mma.h>

using namespace nvcuda::wmma;

extern "C" __global__ void __launch_bounds__(32) loops_by_element(const half *b, float *out)
{
    fragment<matrix_a, 16, 16, 16, half, row_major> ones;
    fragment<matrix_b, 16, 16, 16, half, row_major> factor;
    fragment<accumulator, 16, 16, 16, float> sums;
    fill_fragment(ones, 1);
    fill_fragment(sums, 0);
    load_matrix_sync(factor, b, 16);
    mma_sync(sums, ones, factor, sums);
#pragma unroll
    for (int i = 0; i < sums.num_elements; i++) {
#pragma unroll 1
        while (sums.x[i] < 100)
            sums.x[i] *= 3;
    }
    store_matrix_sync(out, sums, 16, mem_row_major);
}
