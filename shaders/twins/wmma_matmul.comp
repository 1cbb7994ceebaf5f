#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#include "common.glsl"

BUFFER(Chunks, uvec4, 16)

#define MATRIX(type, use) coopmat<type, gl_ScopeSubgroup, 16, 16, use>

// A chunk is eight halves.
const uint SIDE = 64, DEPTH = 32, PITCH = DEPTH / 8 + 1;
layout(local_size_x = 128) in;
layout(push_constant) uniform Parameters {
    ConstChunks a; ConstChunks b; Vec4s c; int columns; int depth; float alpha; float beta;
};

shared uvec4 a_tile[SIDE * PITCH];
shared uvec4 b_tile[SIDE * PITCH];

void main()
{
    uint thread = gl_LocalInvocationID.x;
    uint top = gl_SubgroupID / 2 * 32, left = gl_SubgroupID % 2 * 32;
    MATRIX(float, gl_MatrixUseAccumulator) sums[4];
    [[unroll]] for (int i = 0; i < 4; i++)
        sums[i] = MATRIX(float, gl_MatrixUseAccumulator)(0);
    [[dont_unroll]] for (uint start = 0; start < depth; start += DEPTH) {
        [[unroll]] for (int i = 0; i < 2; i++) {
            uint line = thread / 4 + 32 * i, k = thread % 4;
            a_tile[line * PITCH + k] = a.at[((gl_WorkGroupID.y * SIDE + line) * depth + start) / 8 + k];
            b_tile[line * PITCH + k] = b.at[((gl_WorkGroupID.x * SIDE + line) * depth + start) / 8 + k];
        }
        barrier();
        [[unroll]] for (uint k = 0; k < DEPTH / 8; k += 2) {
            MATRIX(float16_t, gl_MatrixUseA) rows[2];
            MATRIX(float16_t, gl_MatrixUseB) lines[2];
            [[unroll]] for (int i = 0; i < 2; i++) {
                coopMatLoad(rows[i], a_tile, (top + 16 * i) * PITCH + k, PITCH, gl_CooperativeMatrixLayoutRowMajor);
                coopMatLoad(lines[i], b_tile, (left + 16 * i) * PITCH + k, PITCH, gl_CooperativeMatrixLayoutColumnMajor);
            }
            [[unroll]] for (int i = 0; i < 4; i++)
                sums[i] = coopMatMulAdd(rows[i / 2], lines[i % 2], sums[i]);
        }
        barrier();
    }
    [[unroll]] for (int i = 0; i < 4; i++) {
        uint corner = ((gl_WorkGroupID.y * SIDE + top + i / 2 * 16) * columns + gl_WorkGroupID.x * SIDE + left + i % 2 * 16) / 4;
        MATRIX(float, gl_MatrixUseAccumulator) old;
        coopMatLoad(old, c.at, corner, uint(columns) / 4, gl_CooperativeMatrixLayoutRowMajor);
        coopMatStore(sums[i] * alpha + old * beta, c.at, corner, uint(columns) / 4, gl_CooperativeMatrixLayoutRowMajor);
    }
}
