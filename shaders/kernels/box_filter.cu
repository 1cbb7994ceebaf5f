// The mean of a square of any radius around each pixel, with the edges wrapped.
// compilers: clang nvcc nvcc-G
// run: --grid 2,3 --block 16,8 in:{f32 random(570 0 1)} out:f32[570] s32:30 s32:19 s32:2
// expect: reference abs=1e-5
// bench: --grid 8,16 --block 16,8 in:{f32 random(16384 0 1)} out:f32[16384] s32:128 s32:128 s32:3
// expect: reference abs=1e-5

#ifndef HOST_REFERENCE

__global__ void box_filter(const float *in, float *out, int width, int height, int radius)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height)
        return;
    float sum = 0;
    for (int dy = -radius; dy <= radius; dy++) {
        for (int dx = -radius; dx <= radius; dx++)
            sum += in[(y + dy + height) % height * width + (x + dx + width) % width];
    }
    out[y * width + x] = sum / ((2 * radius + 1) * (2 * radius + 1));
}

#else

static void box_filter(const float *in, float *out, int width, int height, int radius)
{
    int side = 2 * radius + 1;
    for (int pixel = 0; pixel < width * height; pixel++) {
        double sum = 0;
        for (int tap = 0; tap < side * side; tap++) {
            int row = (pixel / width + tap / side - radius + height) % height;
            sum += in[row * width + (pixel % width + tap % side - radius + width) % width];
        }
        out[pixel] = (float)(sum / (side * side));
    }
}
REFERENCE(box_filter)

#endif
