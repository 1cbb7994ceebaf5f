// What must not wait for a kernel that runs until the host stops it. With the argument `exit`, main returns instead.
#include "check.cuh"

#include <cstring>
#include <unistd.h>

__global__ void until(volatile int *stop, volatile int *started)
{
    *started = 1;
    while (!*stop) {
    }
}

__global__ void greet()
{
    printf("from a kernel that ended\n");
}

static int *start_waiting(cudaStream_t stream, bool greets = false)
{
    int *stop = on_device(ints{0});
    int *started;
    OK(cudaMallocHost(&started, sizeof(int)));
    *started = 0;
    if (greets)
        greet<<<1, 1, 0, stream>>>();
    until<<<1, 1, 0, stream>>>(stop, started);
    while (!*(volatile int *)started)
        usleep(1000);
    return stop;
}

static void stop_waiting(int *stop, cudaStream_t stream)
{
    const int one = 1;
    OK(cudaMemcpyAsync(stop, &one, sizeof one, cudaMemcpyHostToDevice, stream));
    OK(cudaDeviceSynchronize());
}

static void test_default_stream(cudaStream_t non_blocking)
{
    int *stop = start_waiting(non_blocking);
    CHECK(on_host(stop, 1)[0] == 0);
    EXPECT(cudaErrorNotReady, cudaStreamQuery(non_blocking));
    stop_waiting(stop, 0);
    stop = start_waiting(0);
    OK(cudaStreamSynchronize(non_blocking));
    stop_waiting(stop, non_blocking);
}

static void test_freeing(cudaStream_t waiter, cudaStream_t other)
{
    std::vector<void *> blocks(3000);
    void *large, *again, *elsewhere;
    for (void *&block : blocks)
        OK(cudaMallocAsync(&block, 100, waiter));
    OK(cudaMallocAsync(&large, 300 << 20, waiter));
    int *stop = start_waiting(waiter);
    for (void *block : blocks)
        OK(cudaFreeAsync(block, waiter));
    OK(cudaFreeAsync(large, waiter));
    OK(cudaMallocAsync(&elsewhere, 100, other));
    for (void *block : blocks)
        CHECK(block != elsewhere);
    OK(cudaMallocAsync(&again, 200 << 20, waiter));
    CHECK(again == large);
    stop_waiting(stop, other);
}

static struct last_words {
    int *memory;
    ~last_words()
    {
        if (memory)
            std::printf("a destructor got %s\n", cudaGetErrorName(cudaFree(memory)));
    }
} at_exit;

int main(int count, char **arguments)
{
    cudaStream_t first, second;
    OK(cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking));
    OK(cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking));
    if (count > 1 && !std::strcmp(arguments[1], "exit")) {
        at_exit.memory = start_waiting(first, true);
        return 42 + failures;
    }
    test_default_stream(first);
    test_freeing(first, second);
    return failures;
}
