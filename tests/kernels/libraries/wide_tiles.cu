// A tile of two warps keeps its state in reserved shared memory, which must lie apart from the kernel's own.
// compilers: nvcc
// nvcc-options: -arch=compute_80
// run: --block 128 out:s32[128]
// expect: s32 2143..2080 6175..6112
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

namespace groups = cooperative_groups;

__global__ void wide_tiles(int *out)
{
    __shared__ int own[128];
    own[threadIdx.x] = threadIdx.x;
    groups::thread_block block = groups::this_thread_block();
    int sum = groups::reduce(groups::tiled_partition<64>(block), (int)threadIdx.x, groups::plus<int>());
    block.sync();
    out[threadIdx.x] = sum + own[127 - threadIdx.x];
}
