#version 460
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

const int K = 8;
layout(local_size_x = 64) in;
layout(push_constant) uniform Parameters {
    ConstVec2s queries; int query_count; ConstVec2s points; int point_count; Floats distances;
};

void main()
{
    uint self = gl_GlobalInvocationID.x;
    if (self >= query_count)
        return;
    vec2 query = queries.at[self];
    float best[K];
    for (int i = 0; i < K; i++)
        best[i] = 3.4e38;
    for (int i = 0; i < point_count; i++) {
        vec2 offset = points.at[i] - query;
        float distance = dot(offset, offset);
        if (distance >= best[K - 1])
            continue;
        int slot = K - 1;
        [[dont_unroll]] for (; slot > 0 && best[slot - 1] > distance; slot--)
            best[slot] = best[slot - 1];
        best[slot] = distance;
    }
    for (int i = 0; i < K; i++)
        distances.at[self * K + i] = best[i];
}
