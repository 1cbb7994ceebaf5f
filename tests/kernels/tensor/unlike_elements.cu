// Code that tells a fragment's elements apart by their index alone counts on NVIDIA's layout too. There x[2], x[3],
// x[6] and x[7] of an accumulator lie in the lower eight rows, x[4] to x[7] in the right eight columns, and odd
// elements in odd columns. Each kernel starts from sums of 16.
// compilers: nvcc
// skip: portable+driver=llvmpipe it takes the same way as the module for a lavapipe without matrices, and compiles slowly
// nvcc-options: -arch=compute_80
// run: -k by_constants --block 32 out:f32[256]
// expect: f32 16*128 32*128
// run: -k by_parameters --block 32 out:f32[256] f32:2 f32:3
// expect: f32 (32*8 48*8)*16
// run: -k by_operations --block 32 out:f32[256] f32:3
// expect: f32 (48 19)*128
// run: -k by_conditions --block 32 out:f32[256] f32:10 f32:20
// expect: f32 4*128 16*128
// run: -k by_trip_counts --block 32 out:f32[256] s32:1 s32:2
// expect: f32 32*128 64*128
// run: -k by_steps_in_a_loop --block 32 out:f32[256] s32:2
// expect: f32 48*128 50*128
// run: -k from_two_fragments --block 32 out:f32[256]
// expect: f32 16*128 32*128
// run: -k in_halves --block 32 out:f16[256] {f16 2 3}
// expect: f16 (32 48)*128
// run: -k swaps_halves --block 32 inout:{f16 (1 2)*128}
// expect: f16 (18 17)*128
// run: -k steered_by_one_half --block 32 inout:{f16 (1 2)*128}
// expect: f16 (34 36)*128
// run: -k in_a_factor --block 32 out:f32[256]
// expect: f32 16*128 48*128
// lacks: gfx1100 ir coopmat_product

#include <mma.h>

using namespace nvcuda::wmma;

template <class T> using sums_of = fragment<accumulator, 16, 16, 16, T>;

template <class T> static __device__ sums_of<T> add_16(sums_of<T> sums, half lower_rows = 1)
{
    fragment<matrix_a, 16, 16, 16, half, row_major> a;
    fragment<matrix_b, 16, 16, 16, half, row_major> b;
    for (int i = 0; i < a.num_elements; i++)
        a.x[i] = i & 2 ? lower_rows : half(1);
    fill_fragment(b, 1);
    mma_sync(sums, a, b, sums);
    return sums;
}

template <class T = float> static __device__ sums_of<T> sixteens(half lower_rows = 1)
{
    sums_of<T> zeros;
    fill_fragment(zeros, 0);
    return add_16(zeros, lower_rows);
}

template <class T, class Treat> static __device__ void store_treated(T *out, sums_of<T> sums, Treat treat)
{
    sums_of<T> treated;
#pragma unroll
    for (int i = 0; i < sums.num_elements; i++)
        treated.x[i] = treat(sums.x[i], i);
    store_matrix_sync(out, treated, 16, mem_row_major);
}

#define KERNEL extern "C" __global__ void __launch_bounds__(32)

KERNEL by_constants(float *out)
{
    store_treated(out, sixteens(), [](float x, int i) { return x * (i & 2 ? 2 : 1); });
}

KERNEL by_parameters(float *out, float left, float right)
{
    store_treated(out, sixteens(), [=](float x, int i) { return x * (i & 4 ? right : left); });
}

KERNEL by_operations(float *out, float y)
{
    store_treated(out, sixteens(), [=](float x, int i) { return i & 1 ? x + y : x * y; });
}

KERNEL by_conditions(float *out, float upper, float lower)
{
    store_treated(out, sixteens(), [=](float x, int i) { return x > (i & 2 ? lower : upper) ? sqrtf(x) : x; });
}

KERNEL by_trip_counts(float *out, int upper, int lower)
{
    store_treated(out, sixteens(), [=](float x, int i) {
#pragma unroll 1
        for (int turn = 0; turn < (i & 2 ? lower : upper); turn++)
            x *= 2;
        return x;
    });
}

KERNEL by_steps_in_a_loop(float *out, int count)
{
    auto sums = sixteens();
#pragma unroll 1
    for (int turn = 0; turn < count; turn++) {
        sums = add_16(sums);
        for (int i = 0; i < sums.num_elements; i++)
            sums.x[i] += i & 2 ? 1 : 0;
    }
    store_matrix_sync(out, sums, 16, mem_row_major);
}

KERNEL from_two_fragments(float *out)
{
    auto first = sixteens();
    auto second = add_16(first);
    store_treated(out, first, [&](float x, int i) { return i & 2 ? second.x[i] : x; });
}

KERNEL in_halves(half *out, half2 factors)
{
    store_treated(out, sixteens<half>(), [=](half x, int i) { return x * (i & 1 ? factors.y : factors.x); });
}

static __device__ sums_of<half> load_plus_16(const half *from)
{
    sums_of<half> sums;
    load_matrix_sync(sums, from, 16, mem_row_major);
    return add_16(sums);
}

KERNEL swaps_halves(half *matrix)
{
    auto sums = load_plus_16(matrix);
    store_treated(matrix, sums, [&](half, int i) { return sums.x[i ^ 1]; });
}

KERNEL steered_by_one_half(half *matrix)
{
    auto sums = load_plus_16(matrix);
    store_treated(matrix, sums, [&](half x, int i) { return sums.x[i & ~1] == half(17) ? x + x : x; });
}

KERNEL in_a_factor(float *out)
{
    store_matrix_sync(out, sixteens(3), 16, mem_row_major);
}
