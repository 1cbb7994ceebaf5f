// Estimates pi from random points, with a 64-bit generator in each thread and a 64-bit atomic total.
// run: --grid 2 --block 50 u64:0x853c49e6748fea9b s32:33 out:u64[1] out:u64[100]
// expect: reference

#ifndef HOST_REFERENCE

struct Generator {
    unsigned long long state;

    __device__ unsigned next()
    {
        state = state * 6364136223846793005ULL + 1442695040888963407ULL;
        return state >> 33;
    }
};

__global__ void monte_carlo(unsigned long long seed, int samples, unsigned long long *inside,
                            unsigned long long *states)
{
    unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
    Generator random = {seed / (thread + 1) + seed % (thread + 7)};
    unsigned long long hits = 0;
    for (int i = 0; i < samples; i++) {
        unsigned long long x = random.next(), y = random.next();
        hits += x * x + y * y < 1ULL << 62;
    }
    atomicAdd(inside, hits);
    states[thread] = random.state;
}

#else

#include <random>

static void monte_carlo(uint64_t seed, int samples, uint64_t *inside, uint64_t *states)
{
    for (unsigned thread = 0; thread < gridDim.x * blockDim.x; thread++) {
        std::linear_congruential_engine<uint64_t, 6364136223846793005, 1442695040888963407, 0> random(
            seed / (thread + 1) + seed % (thread + 7));
        for (int i = 0; i < samples; i++) {
            double x = random() >> 33, y = (states[thread] = random()) >> 33;
            *inside += hypot(x, y) < 0x1p31;
        }
    }
}
REFERENCE(monte_carlo)

#endif
