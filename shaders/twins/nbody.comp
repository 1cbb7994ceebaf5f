#version 460
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

const int BLOCK = 64;
layout(local_size_x = BLOCK) in;
layout(push_constant) uniform Parameters { ConstVec4s bodies; Vec4s accelerations; int n; float softening; };

shared vec4 tile[BLOCK];

vec3 attraction(vec3 self, vec4 other)
{
    vec3 r = other.xyz - self;
    float inverse = inversesqrt(dot(r, r) + softening);
    return r * (other.w * inverse * inverse * inverse);
}

void main()
{
    vec3 self = bodies.at[gl_GlobalInvocationID.x].xyz;
    vec3 sum = vec3(0);
    for (uint start = 0; start < n; start += BLOCK) {
        tile[gl_LocalInvocationID.x] = bodies.at[start + gl_LocalInvocationID.x];
        barrier();
        for (int j = 0; j < BLOCK; j += 4) {
            [[unroll]] for (int k = 0; k < 4; k++)
                sum += attraction(self, tile[j + k]);
        }
        barrier();
    }
    accelerations.at[gl_GlobalInvocationID.x] = vec4(sum, 0);
}
