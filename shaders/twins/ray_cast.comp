#version 460
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

const float FAR = 100;
layout(local_size_x = 8, local_size_y = 8) in;
layout(push_constant) uniform Parameters { ConstVec4s spheres; int sphere_count; Floats depths; int width; int height; };

struct Hit {
    float depth;
    int count;
};

void intersect(vec3 direction, vec4 sphere, inout Hit hit)
{
    float along = dot(sphere.xyz, direction);
    float discriminant = along * along - dot(sphere.xyz, sphere.xyz) + sphere.w * sphere.w;
    if (discriminant <= 0 || along <= 0)
        return;
    hit.depth = min(hit.depth, along - sqrt(discriminant));
    hit.count++;
}

void main()
{
    uvec2 pixel = gl_GlobalInvocationID.xy;
    if (pixel.x >= width || pixel.y >= height)
        return;
    vec3 direction = normalize(vec3((vec2(pixel) + 0.5) / vec2(width, height) - 0.5, 1));
    Hit hit = Hit(FAR, 0);
    for (int i = 0; i < sphere_count; i++)
        intersect(direction, spheres.at[i], hit);
    depths.at[pixel.y * width + pixel.x] = hit.count > 0 ? hit.depth : -1;
}
