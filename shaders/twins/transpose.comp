#version 460
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

const int TILE = 32;
const int ROWS = 8;
layout(local_size_x = TILE, local_size_y = ROWS) in;
layout(push_constant) uniform Parameters { Floats result; ConstFloats source; int width; int height; };

shared float tile[TILE][TILE + 1];

void main()
{
    uvec2 local = gl_LocalInvocationID.xy;
    uvec2 from = gl_WorkGroupID.xy * TILE + local;
    [[unroll]] for (int j = 0; j < TILE; j += ROWS) {
        if (from.x < width && from.y + j < height)
            tile[local.y + j][local.x] = source.at[(from.y + j) * width + from.x];
    }
    barrier();
    uvec2 to = gl_WorkGroupID.yx * TILE + local;
    [[unroll]] for (int j = 0; j < TILE; j += ROWS) {
        if (to.x < height && to.y + j < width)
            result.at[(to.y + j) * height + to.x] = tile[local.x][local.y + j];
    }
}
