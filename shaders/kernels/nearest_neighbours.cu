// The distances to each query's eight nearest points, kept sorted in a local array that is indexed at run time.
// compilers: clang nvcc nvcc-G
// run: --grid 2 --block 64 in:{f32 random(200 0 1)} s32:100 in:{f32 random(120 0 1)} s32:60 out:f32[800]
// expect: reference abs=1e-6
// bench: --grid 64 --block 64 in:{f32 random(8192 0 1)} s32:4096 in:{f32 random(256 0 1)} s32:128 out:f32[32768]
// expect: reference abs=1e-6

constexpr int K = 8;

#ifndef HOST_REFERENCE

__global__ void nearest_neighbours(const float2 *__restrict__ queries, int query_count,
                                   const float2 *__restrict__ points, int point_count, float *__restrict__ distances)
{
    int self = blockIdx.x * blockDim.x + threadIdx.x;
    if (self >= query_count)
        return;
    float2 query = queries[self];
    float best[K];
    for (int i = 0; i < K; i++)
        best[i] = 3.4e38f;
#pragma unroll 1
    for (int i = 0; i < point_count; i++) {
        float x = points[i].x - query.x, y = points[i].y - query.y;
        float distance = x * x + y * y;
        if (distance >= best[K - 1])
            continue;
        int slot = K - 1;
#pragma unroll 1
        for (; slot > 0 && best[slot - 1] > distance; slot--)
            best[slot] = best[slot - 1];
        best[slot] = distance;
    }
    for (int i = 0; i < K; i++)
        distances[self * K + i] = best[i];
}

#else

#include <algorithm>
#include <vector>

static void nearest_neighbours(const float2 *queries, int query_count, const float2 *points, int point_count,
                               float *distances)
{
    std::vector<double> all(point_count);
    for (int self = 0; self < query_count; self++) {
        for (int i = 0; i < point_count; i++)
            all[i] = pow(points[i].x - queries[self].x, 2) + pow(points[i].y - queries[self].y, 2);
        std::sort(all.begin(), all.end());
        std::copy_n(all.begin(), K, distances + self * K);
    }
}
REFERENCE(nearest_neighbours)

#endif
