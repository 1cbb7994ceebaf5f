// Graphs, built by hand and by capture.
#include "check.cuh"

#include <thread>

static int run_graph(cudaGraphExec_t executable, int *value)
{
    OK(cudaMemset(value, 0, sizeof(int)));
    OK(cudaGraphLaunch(executable, nullptr));
    return on_host(value, 1)[0];
}

static void test_built_graph()
{
    int *value = on_device(ints{0}), digit = 0, copied = 0;
    void *arguments[] = {&value, &digit};
    cudaKernelNodeParams launch = {(void *)append, 1, 1, 0, arguments}, read_back;
    cudaGraph_t graph, outer;
    cudaGraphNode_t nodes[4], child;
    cudaGraphExec_t executable;
    OK(cudaGraphCreate(&graph, 0));
    for (digit = 1; digit <= 3; digit++)
        OK(cudaGraphAddKernelNode(&nodes[digit - 1], graph, nullptr, 0, &launch));
    OK(cudaGraphAddMemcpyNode1D(&nodes[3], graph, nodes, 3, &copied, value, sizeof(int), cudaMemcpyDeviceToHost));
    cudaGraphNode_t from[] = {nodes[2], nodes[0]}, to[] = {nodes[0], nodes[1]};
    OK(cudaGraphAddDependencies(graph, from, to, nullptr, 2));
    OK(cudaGraphInstantiate(&executable, graph));
    CHECK(run_graph(executable, value) == 312 && copied == 312);

    OK(cudaGraphKernelNodeGetParams(nodes[1], &read_back));
    CHECK(read_back.func == (void *)append && *(int *)read_back.kernelParams[1] == 2);
    digit = 9;
    OK(cudaGraphExecKernelNodeSetParams(executable, nodes[0], &launch));
    OK(cudaGraphNodeSetEnabled(executable, nodes[2], false));
    CHECK(run_graph(executable, value) == 92);
    OK(cudaGraphExecDestroy(executable));

    OK(cudaGraphCreate(&outer, 0));
    OK(cudaGraphAddChildGraphNode(&child, outer, nullptr, 0, graph));
    cudaGraphNodeParams last = {cudaGraphNodeTypeKernel};
    last.kernel = {(void *)append, 1, 1, 0, arguments};
    OK(cudaGraphAddNode(&child, outer, &child, nullptr, 1, &last));
    OK(cudaGraphInstantiate(&executable, outer));
    OK(cudaGraphDestroy(outer));
    CHECK(run_graph(executable, value) == 3129);
    OK(cudaGraphExecDestroy(executable));

    size_t count = 0;
    OK(cudaGraphGetEdges(graph, nullptr, nullptr, nullptr, &count));
    CHECK(count == 5);
    OK(cudaGraphAddDependencies(graph, &nodes[1], &nodes[2], nullptr, 1));
    EXPECT(cudaErrorInvalidValue, cudaGraphInstantiate(&executable, graph));
    OK(cudaGraphDestroy(graph));
}

static cudaGraph_t capture_fork(cudaStream_t main, cudaStream_t side, int *value, int digit)
{
    cudaEvent_t event;
    cudaGraph_t graph;
    int *scratch;
    OK(cudaEventCreate(&event));
    OK(cudaStreamBeginCapture(main, cudaStreamCaptureModeGlobal));
    OK(cudaMallocAsync(&scratch, sizeof(int), main));
    OK(cudaMemsetAsync(scratch, 0, sizeof(int), main));
    OK(cudaEventRecord(event, main));
    OK(cudaStreamWaitEvent(side, event));
    append<<<1, 1, 0, side>>>(scratch, digit);
    OK(cudaEventRecord(event, side));
    OK(cudaStreamWaitEvent(main, event));
    OK(cudaMemcpyAsync(value, scratch, sizeof(int), cudaMemcpyDeviceToDevice, main));
    OK(cudaFreeAsync(scratch, main));
    append<<<1, 1, 0, main>>>(value, 1);
    OK(cudaStreamEndCapture(main, &graph));
    OK(cudaEventDestroy(event));
    return graph;
}

static void test_capture()
{
    cudaStream_t main, side;
    cudaGraphExec_t executable;
    cudaGraphExecUpdateResultInfo outcome;
    int *value = on_device(ints{0});
    OK(cudaStreamCreate(&main));
    OK(cudaStreamCreate(&side));
    cudaGraph_t graph = capture_fork(main, side, value, 5);
    CHECK(on_host(value, 1)[0] == 0);
    OK(cudaGraphInstantiate(&executable, graph));
    OK(cudaGraphDestroy(graph));
    CHECK(run_graph(executable, value) == 51 && run_graph(executable, value) == 51);
    uint64_t bytes;
    OK(cudaDeviceGetGraphMemAttribute(0, cudaGraphMemAttrUsedMemCurrent, &bytes));
    CHECK(bytes == sizeof(int));
    graph = capture_fork(main, side, value, 7);
    OK(cudaGraphExecUpdate(executable, graph, &outcome));
    CHECK(run_graph(executable, value) == 71);
    cudaGraphNode_t node;
    OK(cudaGraphAddEmptyNode(&node, graph, nullptr, 0));
    EXPECT(cudaErrorGraphExecUpdateFailure, cudaGraphExecUpdate(executable, graph, &outcome));
    CHECK(outcome.result == cudaGraphExecUpdateErrorTopologyChanged);

    OK(cudaStreamBeginCapture(main, cudaStreamCaptureModeGlobal));
    EXPECT(cudaErrorStreamCaptureUnsupported, cudaStreamSynchronize(main));
    EXPECT(cudaErrorStreamCaptureImplicit, cudaMemset(value, 0, sizeof(int)));
    EXPECT(cudaErrorStreamCaptureInvalidated, cudaStreamEndCapture(main, &graph));

    cudaEvent_t event;
    OK(cudaEventCreate(&event));
    OK(cudaStreamBeginCapture(main, cudaStreamCaptureModeGlobal));
    OK(cudaEventRecord(event, main));
    OK(cudaStreamWaitEvent(side, event));
    append<<<1, 1, 0, side>>>(value, 1);
    EXPECT(cudaErrorStreamCaptureUnjoined, cudaStreamEndCapture(main, &graph));
    CHECK(!graph && on_host(value, 1)[0] == 71);
}

static void set_late(void *value)
{
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    ++*(int *)value;
}

static void test_pageable_source()
{
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    int *value = on_device(ints{0}), pageable = 0;
    OK(cudaStreamCreate(&stream));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(cudaLaunchHostFunc(stream, set_late, &pageable));
    OK(cudaMemcpyAsync(value, &pageable, sizeof(int), cudaMemcpyHostToDevice, stream));
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphInstantiate(&executable, graph));
    CHECK(run_graph(executable, value) == 1);
    OK(cudaLaunchHostFunc(stream, set_late, &pageable));
    OK(cudaMemcpy(value, &pageable, sizeof(int), cudaMemcpyHostToDevice));
    CHECK(on_host(value, 1)[0] == 2);
}
