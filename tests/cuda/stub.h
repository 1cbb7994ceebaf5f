/* What a compiler's host code calls, and a few calls more, for the C programs that stand in for it. */
#ifndef TESTS_CUDA_STUB_H
#define TESTS_CUDA_STUB_H

#include "cuda/api/runtime_types.h"
#include "cuda/common.h"

void **__cudaRegisterFatBinary(void *wrapper);
void __cudaRegisterFunction(void **handle, const char *host, const char *device, const char *name);
void __cudaRegisterVar(void **handle, const char *host, const char *device, const char *name);
void __cudaUnregisterFatBinary(void **handle);
unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes, CUstream stream);
cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared_bytes, CUstream *stream);
cudaError_t cudaLaunchKernel(const void *entry, dim3 grid, dim3 block, void **arguments, size_t shared_bytes,
                             CUstream stream);
cudaError_t cudaMalloc(CUdeviceptr *address, size_t size);
cudaError_t cudaFree(CUdeviceptr address);
cudaError_t cudaMemset(CUdeviceptr to, int byte, size_t size);
cudaError_t cudaMemcpy(void *to, const void *from, size_t size, cudaMemcpyKind kind);
cudaError_t cudaMemcpyToSymbol(const void *symbol, const void *from, size_t size, size_t offset, cudaMemcpyKind kind);
cudaError_t cudaDeviceSynchronize(void);
cudaError_t cudaRuntimeGetVersion(int *version);

/* As for entry<<<1, threads>>>(arguments). */
static inline cudaError_t launch_as_compiled(const void *entry, unsigned threads, void **arguments)
{
    dim3 grid;
    dim3 block;
    size_t shared_bytes;
    CUstream stream;
    TRY((cudaError_t)__cudaPushCallConfiguration((dim3){1, 1, 1}, (dim3){threads, 1, 1}, 0, NULL));
    TRY(__cudaPopCallConfiguration(&grid, &block, &shared_bytes, &stream));
    return cudaLaunchKernel(entry, grid, block, arguments, shared_bytes, stream);
}

#endif
