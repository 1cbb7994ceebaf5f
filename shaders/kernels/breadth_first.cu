// Breadth-first search, a launch for each level. The graph is a structure of pointers, passed by value.
// compilers: clang nvcc clang-O0
// run: --grid 2 --block 64 {starts=in:{s32 0..400:4} edges=in:{s32 random(400 0 99)} s32 100 0} levels=inout:{s32 0 -1*99} s32:0 out:s32[1]
// expect: reference
// run: --grid 2 --block 64 {@starts @edges s32 100 0} inout:@levels s32:1 out:s32[1]
// expect: reference
// run: --grid 2 --block 64 {@starts @edges s32 100 0} inout:@levels s32:2 out:s32[1]
// expect: reference

struct Graph {
    const int *starts;
    const int *edges;
    int vertex_count;
};

#ifndef HOST_REFERENCE

__global__ void breadth_first(Graph graph, int *levels, int level, int *discovered)
{
    int vertex = blockIdx.x * blockDim.x + threadIdx.x;
    if (vertex >= graph.vertex_count || levels[vertex] != level)
        return;
    for (int edge = graph.starts[vertex]; edge < graph.starts[vertex + 1]; edge++) {
        if (atomicCAS(&levels[graph.edges[edge]], -1, level + 1) == -1)
            atomicAdd(discovered, 1);
    }
}

#else

static void breadth_first(Graph graph, int *levels, int level, int *discovered)
{
    for (int edge = 0, from = 0; edge < graph.starts[graph.vertex_count]; edge++) {
        while (edge >= graph.starts[from + 1])
            from++;
        if (levels[from] == level && levels[graph.edges[edge]] < 0) {
            levels[graph.edges[edge]] = level + 1;
            ++*discovered;
        }
    }
}
REFERENCE(breadth_first)

#endif
