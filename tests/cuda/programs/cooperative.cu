// grid.sync() through each call that can launch it, and the numbers by which a program sizes such a grid.
#include "check.cuh"

#include <cooperative_groups.h>
#include <cuda.h>

namespace groups = cooperative_groups;

constexpr unsigned threads = 64, shared_bytes = 30000;

// Each block takes the next one's word, plus 1.
__global__ void ring(int *words)
{
    extern __shared__ int taken[];
    groups::grid_group grid = groups::this_grid();
    if (groups::this_thread_block().thread_rank() == threads - 1)
        *taken = words[(blockIdx.x + 1) % gridDim.x];
    grid.sync();
    if (groups::this_thread_block().thread_rank() == 0)
        words[blockIdx.x] = *taken + 1;
}

static unsigned blocks;
static int *words, turns;
static void *arguments[] = {&words};

static void check_turned()
{
    ints expected(blocks);
    turns++;
    for (unsigned i = 0; i < blocks; i++)
        expected[i] = (i + turns) % blocks * 100 + turns;
    CHECK(on_host(words, blocks) == expected);
}

static void test_numbers()
{
    int held, grid, block;
    size_t available;
    int whole = attribute(cudaDevAttrMaxSharedMemoryPerMultiprocessor);
    CHECK(attribute(cudaDevAttrCooperativeLaunch) && attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin) <= whole);
    OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&held, ring, threads, shared_bytes));
    CHECK(held >= 1 && held * shared_bytes <= whole);
    blocks = held * attribute(cudaDevAttrMultiProcessorCount);

    OK(cudaOccupancyAvailableDynamicSMemPerBlock(&available, ring, held, threads));
    OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&block, ring, threads, available));
    CHECK(available >= shared_bytes && block >= held);

    CUfunction function;
    OK(cudaGetFuncBySymbol(&function, (void *)ring));
    OK(cuOccupancyMaxPotentialBlockSize(&grid, &block, function, nullptr, shared_bytes, threads));
    CHECK(block == threads && grid == blocks);
}

static void test_launches()
{
    OK(cudaLaunchCooperativeKernel((void *)ring, blocks, threads, arguments, shared_bytes));
    check_turned();
    EXPECT(cudaErrorCooperativeLaunchTooLarge,
           cudaLaunchCooperativeKernel((void *)ring, blocks + 1, threads, arguments, shared_bytes));
    EXPECT(cudaErrorCooperativeLaunchTooLarge, cudaGetLastError());

    cudaLaunchAttribute cooperative = {cudaLaunchAttributeCooperative};
    cooperative.val.cooperative = 1;
    cudaLaunchConfig_t config = {blocks, dim3(16, 4), shared_bytes, nullptr, &cooperative, 1};
    OK(cudaLaunchKernelEx(&config, ring, words));
    check_turned();

    CUfunction function;
    OK(cudaGetFuncBySymbol(&function, (void *)ring));
    OK(cuLaunchCooperativeKernel(function, blocks, 1, 1, threads, 1, 1, shared_bytes, nullptr, arguments));
    check_turned();
    EXPECT(CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE,
           cuLaunchCooperativeKernel(function, blocks, 2, 1, threads, 1, 1, shared_bytes, nullptr, arguments));
}

static bool is_cooperative(cudaGraphNode_t node)
{
    cudaLaunchAttributeValue value;
    OK(cudaGraphKernelNodeGetAttribute(node, cudaLaunchAttributeCooperative, &value));
    return value.cooperative;
}

static void test_graphs()
{
    cudaStream_t stream;
    cudaGraph_t captured, built;
    cudaGraphExec_t executable;
    cudaGraphNode_t first, node;
    size_t count = 1;
    OK(cudaStreamCreate(&stream));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(cudaLaunchCooperativeKernel((void *)ring, blocks, threads, arguments, shared_bytes, stream));
    OK(cudaStreamEndCapture(stream, &captured));
    OK(cudaGraphGetNodes(captured, &first, &count));
    CHECK(is_cooperative(first));
    OK(cudaGraphInstantiate(&executable, captured));
    OK(cudaGraphLaunch(executable, stream));
    check_turned();

    cudaKernelNodeParams launch = {(void *)ring, blocks + 1, threads, shared_bytes, arguments};
    cudaGraphExecUpdateResultInfo outcome;
    cudaLaunchAttributeValue value = {};
    value.cooperative = 1;
    OK(cudaGraphCreate(&built, 0));
    OK(cudaGraphAddKernelNode(&node, built, nullptr, 0, &launch));
    EXPECT(cudaErrorCooperativeLaunchTooLarge,
           cudaGraphKernelNodeSetAttribute(node, cudaLaunchAttributeCooperative, &value));
    EXPECT(cudaErrorCooperativeLaunchTooLarge, cudaGraphExecKernelNodeSetParams(executable, first, &launch));
    EXPECT(cudaErrorGraphExecUpdateFailure, cudaGraphExecUpdate(executable, built, &outcome));
    CHECK(!is_cooperative(node) && outcome.result == cudaGraphExecUpdateErrorAttributesChanged);

    launch.gridDim = 1;
    OK(cudaGraphKernelNodeSetParams(node, &launch));
    OK(cudaGraphKernelNodeCopyAttributes(node, first));
    launch.gridDim = blocks;
    OK(cudaGraphKernelNodeSetParams(node, &launch));
    OK(cudaGraphExecUpdate(executable, built, &outcome));
    OK(cudaGraphLaunch(executable, stream));
    check_turned();
    cudaGetLastError();
}

int main()
{
    test_numbers();
    ints start(blocks);
    for (unsigned i = 0; i < blocks; i++)
        start[i] = i * 100;
    words = on_device(start);
    test_launches();
    test_graphs();

    ring<<<blocks, threads, shared_bytes>>>(words);
    OK(cudaGetLastError());
    EXPECT(cudaErrorLaunchFailure, cudaDeviceSynchronize());
    return failures;
}
