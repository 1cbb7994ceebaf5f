// Cooperative groups: tiles within a warp, and groups of whichever lanes are active.
// compilers: nvcc
// nvcc-options: -arch=compute_80
// run: -k tiles --block 16,4 in:{s32 random(64 0 99)} out:s32[256]
// expect: reference
// run: -k coalesced --block 72 in:{s32 random(72 0 99)} out:s32[288]
// expect: reference
// lacks: gfx1100 remarks scheduler
#ifndef HOST_REFERENCE
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

namespace groups = cooperative_groups;

__global__ void tiles(const int *in, int *out)
{
    groups::thread_block block = groups::this_thread_block();
    auto warp = groups::tiled_partition<32>(block);
    auto eight = groups::tiled_partition<8>(warp);
    unsigned id = block.thread_rank();
    out[id] = groups::reduce(warp, in[id], groups::plus<int>());
    out[64 + id] = groups::inclusive_scan(eight, in[id]);
    if (eight.meta_group_rank() % 2)
        out[128 + id] = eight.ballot(in[id] & 1) + 256 * groups::reduce(eight, in[id], groups::greater<int>());
    block.sync();
    out[192 + id] = groups::tiled_partition(block, 4).thread_rank() + out[63 - id];
}

__global__ void coalesced(const int *in, int *out)
{
    unsigned id = threadIdx.x;
    if (in[id] % 3) {
        groups::coalesced_group active = groups::coalesced_threads();
        out[id] = active.size() * 100 + active.thread_rank();
        out[72 + id] = active.shfl(in[id], 0);
        out[144 + id] = groups::reduce(active, in[id], groups::plus<int>());
        out[216 + id] = groups::labeled_partition(active, in[id] % 4).size();
    }
}
#else
#include <algorithm>
#include <numeric>

static void tiles(const int *in, int *out)
{
    for (int id = 0; id < 64; id++) {
        const int *eight = in + id / 8 * 8;
        out[id] = std::accumulate(in + id / 32 * 32, in + id / 32 * 32 + 32, 0);
        out[64 + id] = std::accumulate(eight, in + id + 1, 0);
        if (id / 8 % 2)
            out[128 + id] = 256 * *std::max_element(eight, eight + 8);
        for (int lane = 0; id / 8 % 2 && lane < 8; lane++)
            out[128 + id] += (eight[lane] & 1) << lane;
    }
    for (int id = 0; id < 64; id++)
        out[192 + id] = id % 4 + out[63 - id];
}
REFERENCE(tiles)

static void coalesced(const int *in, int *out)
{
    for (int id = 0; id < 72; id++) {
        for (int other = std::min(id | 31, 71); in[id] % 3 && other >= id / 32 * 32; other--) {
            if (in[other] % 3 == 0)
                continue;
            out[id] += 100 + (other < id);
            out[72 + id] = in[other];
            out[144 + id] += in[other];
            out[216 + id] += in[other] % 4 == in[id] % 4;
        }
    }
}
REFERENCE(coalesced)
#endif
