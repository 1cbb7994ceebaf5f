// The depth of the nearest sphere at each pixel. A function that is not inlined takes the ray and the hit by pointer,
// which puts both in local memory.
// compilers: clang nvcc nvcc-G
// run: --grid 3,2 --block 8,8 in:{f32 0 0 5 1  1.5 1 6 1.25  -2 -1 7 2  0 0 -4 1} s32:4 out:f32[320] s32:20 s32:16
// expect: reference abs=1e-3
// bench: --grid 32,32 --block 8,8 in:{f32 0 0 5 1  1.5 1 6 1.25  -2 -1 7 2  0 0 -4 1  (3 -3 9 1.5  -4 4 12 3  1 -1 3 0.25)*4} s32:16 out:f32[65536] s32:256 s32:256
// expect: reference abs=1e-3 outliers=0.002

constexpr float FAR = 100;

#ifndef HOST_REFERENCE

struct Hit {
    float depth;
    int count;
};

static __device__ __noinline__ void intersect(const float3 *direction, const float4 *sphere, Hit *hit)
{
    float4 s = *sphere;
    float along = s.x * direction->x + s.y * direction->y + s.z * direction->z;
    float discriminant = along * along - (s.x * s.x + s.y * s.y + s.z * s.z) + s.w * s.w;
    if (discriminant <= 0 || along <= 0)
        return;
    hit->depth = fminf(hit->depth, along - sqrtf(discriminant));
    hit->count++;
}

__global__ void ray_cast(const float4 *spheres, int sphere_count, float *depths, int width, int height)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height)
        return;
    float u = (x + 0.5f) / width - 0.5f, v = (y + 0.5f) / height - 0.5f;
    float scale = rsqrtf(u * u + v * v + 1);
    float3 direction = make_float3(u * scale, v * scale, scale);
    Hit hit = {FAR, 0};
#pragma unroll 1
    for (int i = 0; i < sphere_count; i++)
        intersect(&direction, &spheres[i], &hit);
    depths[y * width + x] = hit.count ? hit.depth : -1;
}

#else

static void ray_cast(const float4 *spheres, int sphere_count, float *depths, int width, int height)
{
    for (int i = 0; i < width * height; i++) {
        double u = (i % width + 0.5) / width - 0.5, v = (i / width + 0.5) / height - 0.5;
        double nearest = FAR;
        for (const float4 *s = spheres; s < spheres + sphere_count; s++) {
            double a = u * u + v * v + 1, b = -2 * (s->x * u + s->y * v + s->z);
            double c = pow(s->x, 2) + pow(s->y, 2) + pow(s->z, 2) - pow(s->w, 2);
            if (b < 0 && b * b > 4 * a * c)
                nearest = fmin(nearest, (-b - sqrt(b * b - 4 * a * c)) / (2 * sqrt(a)));
        }
        depths[i] = nearest < FAR ? nearest : -1;
    }
}
REFERENCE(ray_cast)

#endif
