// The kernel and its reference disagree on one value, which the harness must notice.
// compilers: clang
// run: --block 4 out:f32[4]
// expect: reference abs=0.25

#ifndef HOST_REFERENCE

__global__ void wrong_reference(float *out)
{
    out[threadIdx.x] = threadIdx.x;
}

#else

static void wrong_reference(float *out)
{
    out[1] = 1.125f;
    out[2] = 2.5f;
    out[3] = 3;
}
REFERENCE(wrong_reference)

#endif
