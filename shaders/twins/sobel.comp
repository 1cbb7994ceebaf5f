#version 460
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

const int BLOCK = 16;
const int SPAN = BLOCK + 2;
layout(local_size_x = BLOCK, local_size_y = BLOCK) in;
layout(push_constant) uniform Parameters { ConstBytes source; Bytes result; int width; int height; };

shared uint8_t tile[SPAN][SPAN];

int near(int dx, int dy)
{
    return int(tile[gl_LocalInvocationID.y + dy][gl_LocalInvocationID.x + dx]);
}

void main()
{
    ivec2 corner = ivec2(gl_WorkGroupID.xy) * BLOCK - 1;
    for (uint i = gl_LocalInvocationIndex; i < SPAN * SPAN; i += BLOCK * BLOCK) {
        ivec2 cell = ivec2(i % SPAN, i / SPAN);
        ivec2 from = clamp(corner + cell, ivec2(0), ivec2(width, height) - 1);
        tile[cell.y][cell.x] = source.at[from.y * width + from.x];
    }
    barrier();
    uvec2 pixel = gl_GlobalInvocationID.xy;
    if (pixel.x >= width || pixel.y >= height)
        return;
    int across = near(2, 0) + 2 * near(2, 1) + near(2, 2) - near(0, 0) - 2 * near(0, 1) - near(0, 2);
    int down = near(0, 2) + 2 * near(1, 2) + near(2, 2) - near(0, 0) - 2 * near(1, 0) - near(2, 0);
    result.at[pixel.y * width + pixel.x] = uint8_t(min(abs(across) + abs(down), 255));
}
