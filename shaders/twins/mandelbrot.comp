#version 460
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

layout(local_size_x = 16, local_size_y = 16) in;
layout(push_constant) uniform Parameters { Ints counts; int width; int height; float left; float top; float step; int limit; };

void main()
{
    uvec2 pixel = gl_GlobalInvocationID.xy;
    if (pixel.x >= width || pixel.y >= height)
        return;
    vec2 c = vec2(left, top) + vec2(pixel) * step;
    vec2 z = vec2(0);
    int count = 0;
    while (count < limit && dot(z, z) <= 4) {
        z = vec2(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + c;
        count++;
    }
    counts.at[pixel.y * width + pixel.x] = count;
}
