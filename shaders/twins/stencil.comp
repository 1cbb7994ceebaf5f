#version 460
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

layout(local_size_x = 16, local_size_y = 4, local_size_z = 2) in;
layout(push_constant) uniform Parameters { ConstFloats source; Floats result; int width; int height; int depth; float rate; };

void main()
{
    uint x = gl_GlobalInvocationID.x, y = gl_GlobalInvocationID.y, z = gl_GlobalInvocationID.z;
    if (x >= width || y >= height || z >= depth)
        return;
    uint plane = width * height;
    uint i = z * plane + y * width + x;
    float value = source.at[i];
    if (x > 0 && x < width - 1 && y > 0 && y < height - 1 && z > 0 && z < depth - 1)
        value += rate * (source.at[i - 1] + source.at[i + 1] + source.at[i - width] + source.at[i + width] +
                         source.at[i - plane] + source.at[i + plane] - 6 * value);
    result.at[i] = value;
}
