// One Jacobi iteration for A x = b in double precision, with the size of each correction as a float.
// run: --grid 2 --block 32 in:{f64 (40 random(40 -1 1))*39 40} in:{f64 random(40 -5 5)} in:{f64 random(40 -1 1)} out:f64[40] out:f32[40] s32:40
// expect: reference abs=1e-14

#ifndef HOST_REFERENCE

__global__ void jacobi(const double *a, const double *b, const double *x, double *next, float *changes, int n)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= n)
        return;
    double sum = b[row];
    for (int column = 0; column < n; column++) {
        if (column != row)
            sum -= a[row * n + column] * x[column];
    }
    next[row] = sum / a[row * n + row];
    changes[row] = sqrt(fabs(next[row] - x[row]));
}

#else

static void jacobi(const double *a, const double *b, const double *x, double *next, float *changes, int n)
{
    for (int row = 0; row < n; row++) {
        long double residual = b[row];
        for (int column = 0; column < n; column++)
            residual -= (long double)a[row * n + column] * x[column];
        long double change = residual / a[row * (n + 1)];
        next[row] = x[row] + change;
        changes[row] = sqrtl(fabsl(change));
    }
}
REFERENCE(jacobi)

#endif
