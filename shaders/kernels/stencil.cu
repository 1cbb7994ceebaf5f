// One step of heat diffusion: a seven-point stencil on a 3-D grid, whose faces keep their values.
// run: --grid 2,2,3 --block 16,4,2 in:{f32 random(700 0 100)} out:f32[700] s32:20 s32:7 s32:5 f32:0.1
// expect: reference abs=1e-4
// bench: --grid 8,16,32 --block 16,4,2 in:{f32 random(524288 0 100)} out:f32[524288] s32:128 s32:64 s32:64 f32:0.1
// expect: reference abs=1e-4

#ifndef HOST_REFERENCE

__global__ void stencil(const float *__restrict__ in, float *__restrict__ out, int width, int height, int depth,
                        float rate)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    int z = blockIdx.z * blockDim.z + threadIdx.z;
    if (x >= width || y >= height || z >= depth)
        return;
    int plane = width * height;
    int i = z * plane + y * width + x;
    float value = in[i];
    if (x > 0 && x < width - 1 && y > 0 && y < height - 1 && z > 0 && z < depth - 1)
        value +=
            rate * (in[i - 1] + in[i + 1] + in[i - width] + in[i + width] + in[i - plane] + in[i + plane] - 6 * value);
    out[i] = value;
}

#else

static void stencil(const float *in, float *out, int width, int height, int depth, float rate)
{
    const int steps[] = {1, width, width * height}, sizes[] = {width, height, depth};
    for (int i = 0; i < width * height * depth; i++) {
        double flow = 0;
        int inner_axes = 0;
        for (int axis = 0; axis < 3; axis++) {
            int position = i / steps[axis] % sizes[axis];
            if (position > 0 && position < sizes[axis] - 1) {
                flow += (double)in[i - steps[axis]] + in[i + steps[axis]] - 2.0 * in[i];
                inner_axes++;
            }
        }
        out[i] = inner_axes == 3 ? in[i] + rate * flow : in[i];
    }
}
REFERENCE(stencil)

#endif
