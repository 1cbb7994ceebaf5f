// One step of k-means: finds each point's nearest centre, and adds the point to that centre with float atomics.
// run: --grid 3 --block 128 in:{f32 random(900 0 1)} in:{f32 random(15 0 1)} s32:300 s32:5 out:u16[300] out:f32[15] out:s32[5]
// expect: reference rel=1e-5

#ifndef HOST_REFERENCE

__global__ void kmeans(const float3 *points, const float3 *centres, int n, int k, unsigned short *labels, float3 *sums,
                       int *sizes)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n)
        return;
    float3 point = points[i];
    int nearest = 0;
    float least = 3.4e38f;
    for (int c = 0; c < k; c++) {
        float x = point.x - centres[c].x, y = point.y - centres[c].y, z = point.z - centres[c].z;
        float distance = x * x + y * y + z * z;
        if (distance < least) {
            least = distance;
            nearest = c;
        }
    }
    labels[i] = nearest;
    atomicAdd(&sums[nearest].x, point.x);
    atomicAdd(&sums[nearest].y, point.y);
    atomicAdd(&sums[nearest].z, point.z);
    atomicAdd(&sizes[nearest], 1);
}

#else

static void kmeans(const float (*points)[3], const float (*centres)[3], int n, int k, unsigned short *labels,
                   float (*sums)[3], int *sizes)
{
    for (int i = 0; i < n; i++) {
        auto distance = [&](int c) {
            return hypot(hypot(points[i][0] - centres[c][0], points[i][1] - centres[c][1]),
                         points[i][2] - centres[c][2]);
        };
        for (int c = 1; c < k; c++)
            labels[i] = distance(c) < distance(labels[i]) ? c : labels[i];
        for (int axis = 0; axis < 3; axis++)
            sums[labels[i]][axis] += points[i][axis];
        sizes[labels[i]]++;
    }
}
REFERENCE(kmeans)

#endif
