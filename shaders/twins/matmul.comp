#version 460
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

const int TILE = 16;
layout(local_size_x = TILE, local_size_y = TILE) in;
layout(push_constant) uniform Parameters { ConstFloats a; ConstFloats b; Floats c; int rows; int columns; int depth; };

shared float a_tile[TILE][TILE];
shared float b_tile[TILE][TILE];

void main()
{
    uint x = gl_LocalInvocationID.x, y = gl_LocalInvocationID.y;
    uint row = gl_GlobalInvocationID.y;
    uint column = gl_GlobalInvocationID.x;
    float sum = 0;
    for (uint start = 0; start < depth; start += TILE) {
        a_tile[y][x] = row < rows && start + x < depth ? a.at[row * depth + start + x] : 0;
        b_tile[y][x] = column < columns && start + y < depth ? b.at[(start + y) * columns + column] : 0;
        barrier();
        [[unroll]] for (int k = 0; k < TILE; k++)
            sum += a_tile[y][k] * b_tile[k][x];
        barrier();
    }
    if (row < rows && column < columns)
        c.at[row * columns + column] = sum;
}
