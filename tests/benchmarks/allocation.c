/* Times allocating and freeing through libcudart, with few blocks and with many. Blocks have mixed sizes, and every
 * other one is freed and allocated again first, so that the free memory is in many pieces. */
#define _POSIX_C_SOURCE 200809L
#include "tests/cuda/stub.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    FEW = 10000,
    MANY = 100000,
    ROUNDS = 5,
    SIZE_COUNT = 7,
    SIZE_STEP = 200
};

static CUdeviceptr blocks[MANY];

static void must(int failure)
{
    if (failure) {
        fprintf(stderr, "error: a call failed with %d\n", failure);
        exit(EXIT_FAILURE);
    }
}

static double milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec * 1e-6;
}

static double time_round(size_t count)
{
    double start = milliseconds();
    for (size_t step = 1; step <= 2; step++) {
        for (size_t i = 0; i < count; i += step)
            must(cudaMalloc(&blocks[i], (i * step % SIZE_COUNT + 1) * SIZE_STEP));
        for (size_t i = 0; i < count; i += 3 - step)
            must(cudaFree(blocks[i]));
    }
    return milliseconds() - start;
}

int main(void)
{
    double few = INFINITY;
    double many = INFINITY;
    for (int round = 0; round < ROUNDS; round++) {
        few = fmin(few, time_round(FEW));
        many = fmin(many, time_round(MANY));
    }
    printf("cudaMalloc and cudaFree, best of %d rounds: %.1f ms for %d blocks and %.1f ms for %d, a ratio of %.1f\n",
           ROUNDS, few, FEW, many, MANY, many / few);
    return 0;
}
