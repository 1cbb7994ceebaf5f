// Each warp divides its row by the row's sum, which a butterfly of shuffles leaves in every lane.
// run: --grid 2 --block 32,8 inout:{f32 random(1600 1 2)} u32:100
// expect: reference rel=1e-5
// bench: --grid 512 --block 32,8 inout:{f32 random(1048576 1 2)} u32:256
// expect: reference rel=1e-5
#ifndef HOST_REFERENCE
__global__ void butterfly_reduction(float *values, unsigned width)
{
    float *row = values + (blockIdx.x * blockDim.y + threadIdx.y) * width;
    float sum = 0;
#pragma unroll 1
    for (unsigned i = threadIdx.x; i < width; i += 32)
        sum += row[i];
    for (int bit = 16; bit > 0; bit /= 2)
        sum += __shfl_xor_sync(0xffffffff, sum, bit);
#pragma unroll 1
    for (unsigned i = threadIdx.x; i < width; i += 32)
        row[i] /= sum;
}
#else
static void butterfly_reduction(float *values, unsigned width)
{
    for (float *row = values; row < values + gridDim.x * blockDim.y * width; row += width) {
        float sum = 0;
        for (unsigned i = 0; i < width; i++)
            sum += row[i];
        for (unsigned i = 0; i < width; i++)
            row[i] /= sum;
    }
}
REFERENCE(butterfly_reduction)
#endif
