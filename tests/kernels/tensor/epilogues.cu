// Epilogues that treat all of a fragment's elements alike keep the device's matrices. Each kernel starts from a matrix
// of -24 and 8 in turn, and adds 16 to it.
// compilers: nvcc
// skip: portable+driver=llvmpipe it takes the same way as the module for a lavapipe without matrices, and compiles slowly
// nvcc-options: -arch=compute_80
// run: -k activation --block 32 inout:{f32 (-24 8)*128} f32:0.125 s32:1
// expect: f32 abs=1e-5 (-0.2689414 2.8577224)*128
// run: -k counted_loops --block 32 inout:{f32 (-24 8)*128} s32:2
// expect: f32 (-7 25)*128
// run: -k decaying_sums --block 32 inout:{f32 (-24 8)*128} s32:2
// expect: f32 (22 30)*128
// run: -k to_halves --block 32 in:{f32 (-24 8)*128} out:f16[256]
// expect: f16 (0 24)*128
// run: -k in_halves --block 32 inout:{f16 (-24 8)*128} f32:2 f32:0.5
// expect: f16 (-28 52)*128
// run: -k in_pairs --block 32 inout:{f16 (-24 8)*128} f32:2
// expect: f16 (16 48)*128
// run: -k scaled_factor --block 32 in:{f16 (-24 8)*128} out:f32[256] f32:0.5
// expect: f32 -64*256
// has: gfx1100 ir coopmat_product
// lacks: gfx1100 ir staged_product

#include <mma.h>

using namespace nvcuda::wmma;

template <class T> using sums_of = fragment<accumulator, 16, 16, 16, T>;

template <class T> static __device__ sums_of<T> load(const T *from)
{
    sums_of<T> sums;
    load_matrix_sync(sums, from, 16, mem_row_major);
    return sums;
}

template <class T> static __device__ sums_of<T> add_16(sums_of<T> sums)
{
    fragment<matrix_a, 16, 16, 16, half, row_major> a;
    fragment<matrix_b, 16, 16, 16, half, row_major> b;
    fill_fragment(a, 1);
    fill_fragment(b, 1);
    mma_sync(sums, a, b, sums);
    return sums;
}

#define KERNEL extern "C" __global__ void __launch_bounds__(32)
#define FOR_EACH(i, fragment) _Pragma("unroll") for (int i = 0; i < fragment.num_elements; i++)

KERNEL activation(float *matrix, float scale, int is_smooth)
{
    auto sums = add_16(load(matrix));
    FOR_EACH(i, sums)
    {
        float x = scale * sums.x[i];
        sums.x[i] = is_smooth ? x / (1 + expf(-x)) : x > 0 ? tanhf(x) : 0;
    }
    store_matrix_sync(matrix, sums, 16, mem_row_major);
}

KERNEL counted_loops(float *matrix, int count)
{
    auto sums = add_16(load(matrix));
    FOR_EACH(i, sums)
    {
#pragma unroll 1
        for (int turn = 0; turn < count; turn++)
            sums.x[i] += turn;
    }
    store_matrix_sync(matrix, sums, 16, mem_row_major);
}

KERNEL decaying_sums(float *matrix, int count)
{
    auto sums = add_16(load(matrix));
#pragma unroll 1
    for (int turn = 0; turn < count; turn++) {
        FOR_EACH(i, sums) sums.x[i] /= 2;
        sums = add_16(sums);
    }
    store_matrix_sync(matrix, sums, 16, mem_row_major);
}

KERNEL to_halves(const float *matrix, half *out)
{
    auto sums = add_16(load(matrix));
    sums_of<half> halves;
    FOR_EACH(i, sums) halves.x[i] = fmaxf(sums.x[i], 0);
    store_matrix_sync(out, halves, 16, mem_row_major);
}

KERNEL in_halves(half *matrix, float alpha, float beta)
{
    auto old = load(matrix);
    auto sums = add_16(old);
    FOR_EACH(i, sums) sums.x[i] = half(alpha) * sums.x[i] + half(beta * float(old.x[i]));
    store_matrix_sync(matrix, sums, 16, mem_row_major);
}

KERNEL in_pairs(half *matrix, float alpha)
{
    auto sums = add_16(load(matrix));
    for (int i = 0; i < sums.num_elements; i += 2) {
        half2 pair = __habs2(__halves2half2(sums.x[i], sums.x[i + 1]) * __float2half2_rn(alpha));
        sums.x[i] = __low2half(pair);
        sums.x[i + 1] = __high2half(pair);
    }
    store_matrix_sync(matrix, sums, 16, mem_row_major);
}

KERNEL scaled_factor(const half *matrix, float *out, float alpha)
{
    fragment<matrix_a, 16, 16, 16, half, row_major> a;
    fragment<matrix_b, 16, 16, 16, half, row_major> b;
    sums_of<float> sums;
    load_matrix_sync(a, matrix, 16);
    FOR_EACH(i, a) a.x[i] *= half(alpha);
    fill_fragment(b, 1);
    fill_fragment(sums, 0);
    mma_sync(sums, a, b, sums);
    store_matrix_sync(out, sums, 16, mem_row_major);
}
