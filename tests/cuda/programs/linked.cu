// Compiled with -rdc and a default stream for each thread, which it captures.
#include <cstdio>
#include <thread>

__device__ int add_offset(int value);

__global__ void greet(int value)
{
    printf("the answer is %d\n", add_offset(value));
}

int main()
{
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaStreamBeginCapture(nullptr, cudaStreamCaptureModeGlobal);
    greet<<<1, 1>>>(2);
    std::thread([] { cudaStreamSynchronize(nullptr); }).join(); // Another thread's stream is no part of the capture.
    cudaStreamEndCapture(nullptr, &graph);
    cudaGraphInstantiate(&executable, graph);
    cudaGraphLaunch(executable, nullptr);
    cudaGraphLaunch(executable, nullptr);
    cudaDeviceSynchronize();
    return cudaGetLastError();
}
