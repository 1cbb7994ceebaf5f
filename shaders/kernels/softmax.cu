// The softmax of each row, a block to a row, through a reduction that is a template with barriers in it.
// compilers: clang nvcc nvcc-G
// run: --grid 3 --block 64 in:{f32 random(600 -8 8)} out:f32[600] s32:200
// expect: reference rel=2e-5

#ifndef HOST_REFERENCE

constexpr int BLOCK = 64;

template <typename Combine> __device__ float reduce_block(float value, Combine combine)
{
    __shared__ float partial[BLOCK];
    partial[threadIdx.x] = value;
    __syncthreads();
    for (unsigned stride = BLOCK / 2; stride > 0; stride /= 2) {
        if (threadIdx.x < stride)
            partial[threadIdx.x] = combine(partial[threadIdx.x], partial[threadIdx.x + stride]);
        __syncthreads();
    }
    return partial[0];
}

__global__ void softmax(const float *in, float *out, int columns)
{
    in += blockIdx.x * columns;
    out += blockIdx.x * columns;
    float largest = -3.4e38f;
    for (int i = threadIdx.x; i < columns; i += BLOCK)
        largest = fmaxf(largest, in[i]);
    largest = reduce_block(largest, [](float a, float b) { return fmaxf(a, b); });
    float sum = 0;
    for (int i = threadIdx.x; i < columns; i += BLOCK)
        sum += out[i] = __expf(in[i] - largest);
    sum = reduce_block(sum, [](float a, float b) { return a + b; });
    for (int i = threadIdx.x; i < columns; i += BLOCK)
        out[i] /= sum;
}

#else

static void softmax(const float *in, float *out, int columns)
{
    for (unsigned row = 0; row < gridDim.x; row++, in += columns, out += columns) {
        double sum = 0;
        for (int i = 0; i < columns; i++)
            sum += exp((double)in[i]);
        for (int i = 0; i < columns; i++)
            out[i] = exp((double)in[i]) / sum;
    }
}
REFERENCE(softmax)

#endif
