#version 460
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

const int CACHE_SIZE = 1024;
layout(local_size_x = 128) in;
layout(push_constant) uniform Parameters { ConstInts table; int size; ConstInts keys; int n; Ints places; };

shared int cache[CACHE_SIZE];

int lower_bound(bool is_cached, int key)
{
    int low = 0, high = size;
    while (low < high) {
        int middle = (low + high) >> 1;
        if ((is_cached ? cache[middle] : table.at[middle]) < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void main()
{
    bool is_cached = size <= CACHE_SIZE;
    if (is_cached) {
        for (uint i = gl_LocalInvocationID.x; i < size; i += gl_WorkGroupSize.x)
            cache[i] = table.at[i];
    }
    barrier();
    uint i = gl_GlobalInvocationID.x;
    if (i < n)
        places.at[i] = lower_bound(is_cached, keys.at[i]);
}
