// The acceleration of each body under the gravity of all of them, a tile of bodies at a time.
// run: --grid 2 --block 64 in:{f32 random(512 0 4)} out:f32[512] s32:128 f32:0.25
// expect: reference abs=1e-3
// bench: --grid 16 --block 64 in:{f32 random(4096 0 4)} out:f32[4096] s32:1024 f32:0.25
// expect: reference abs=1e-2

#ifndef HOST_REFERENCE

#define BLOCK 64

static __device__ float3 attract(float4 self, float4 other, float3 sum, float softening)
{
    float3 r = make_float3(other.x - self.x, other.y - self.y, other.z - self.z);
    float inverse = rsqrtf(r.x * r.x + r.y * r.y + r.z * r.z + softening);
    float scale = other.w * inverse * inverse * inverse;
    return make_float3(sum.x + r.x * scale, sum.y + r.y * scale, sum.z + r.z * scale);
}

__global__ void __launch_bounds__(BLOCK) nbody(const float4 *bodies, float4 *accelerations, int n, float softening)
{
    __shared__ float4 tile[BLOCK];
    int i = blockIdx.x * BLOCK + threadIdx.x;
    float4 self = bodies[i];
    float3 sum = make_float3(0, 0, 0);
    for (int start = 0; start < n; start += BLOCK) {
        tile[threadIdx.x] = bodies[start + threadIdx.x];
        __syncthreads();
#pragma unroll 4
        for (int j = 0; j < BLOCK; j++)
            sum = attract(self, tile[j], sum, softening);
        __syncthreads();
    }
    accelerations[i] = make_float4(sum.x, sum.y, sum.z, 0);
}

#else

static void nbody(const float (*bodies)[4], float (*accelerations)[4], int n, float softening)
{
    for (int i = 0; i < n; i++) {
        double sum[3] = {};
        for (int j = 0; j < n; j++) {
            double square = softening;
            for (int axis = 0; axis < 3; axis++)
                square += pow(bodies[j][axis] - bodies[i][axis], 2);
            for (int axis = 0; axis < 3; axis++)
                sum[axis] += bodies[j][3] * (bodies[j][axis] - bodies[i][axis]) / (square * sqrt(square));
        }
        for (int axis = 0; axis < 3; axis++)
            accelerations[i][axis] = sum[axis];
    }
}
REFERENCE(nbody)

#endif
