// libdevice passes the remainder of ordinary numbers through a subnormal, which some devices flush.
// compilers: nvcc
// run: --block 4 in:{f64 17.5 100.5 -7.25 8} in:{f64 4 9 2 4} out:f64[8] out:f32[4]
// expect: f64 1.5 1.5 1.5 1.5 -1.25 0.75 0 0 f32 1.5 1.5 -1.25 0
#include <cuda_runtime.h>

extern "C" __global__ void remainders(const double *a, const double *b, double *out, float *singles)
{
    unsigned id = threadIdx.x;
    out[2 * id] = fmod(a[id], b[id]);
    out[2 * id + 1] = remainder(a[id], b[id]);
    singles[id] = fmodf(a[id], b[id]);
}
