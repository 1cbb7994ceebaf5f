// Escape times of the Mandelbrot set: a loop that each thread leaves at its own time.
// run: --grid 3,2 --block 16,16 out:s32[960] s32:40 s32:24 f32:-2 f32:-1 f32:0.0703125 s32:24
// expect: reference
// bench: --grid 32,24 --block 16,16 out:s32[196608] s32:512 s32:384 f32:-2 f32:-1.125 f32:0.005859375 s32:64
// expect: reference outliers=0.002

#ifndef HOST_REFERENCE

__global__ void mandelbrot(int *counts, int width, int height, float left, float top, float step, int limit)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height)
        return;
    float c_real = left + x * step, c_imaginary = top + y * step;
    float real = 0, imaginary = 0;
    int count = 0;
    while (count < limit && real * real + imaginary * imaginary <= 4) {
        float next = real * real - imaginary * imaginary + c_real;
        imaginary = 2 * real * imaginary + c_imaginary;
        real = next;
        count++;
    }
    counts[y * width + x] = count;
}

#else

#include <complex>

static void mandelbrot(int *counts, int width, int height, float left, float top, float step, int limit)
{
    for (int i = 0; i < width * height; i++) {
        std::complex<double> c(left + i % width * step, top + i / width * step);
        for (std::complex<double> z; counts[i] < limit && norm(z) <= 4; z = z * z + c)
            counts[i]++;
    }
}
REFERENCE(mandelbrot)

#endif
