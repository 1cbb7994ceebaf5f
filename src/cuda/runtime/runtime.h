/* libcudart turns each call into those of libcuda, in the thread's current context. It is built once for each major
 * version of CUDA. */
#ifndef CUDA_RUNTIME_RUNTIME_H
#define CUDA_RUNTIME_RUNTIME_H

#include "cuda/api/runtime_types.h"
#include "cuda/driver_calls.h"

/* CUDA 13 gave the plain names to the later versions of CUDA 12's calls. */
#if CUDART_MAJOR == 12
#define LATEST(name, suffix) name##suffix
#else
#define LATEST(name, suffix) name
#endif

/* The bodies of calls that need nothing, the driver, or a context. Each keeps a failure as the thread's last error. */
#define REMEMBERED(result) LOGGED(remember(result))
#define STARTED(result) REMEMBERED(THEN(cuInit(0), result))
#define IN_CONTEXT(result) REMEMBERED(THEN(use_device(), result))

/* errors.c */

cudaError_t remember(cudaError_t result);
cudaError_t take_error(void);

/* device.c */

/* Makes device 0's primary context current, if none is. */
cudaError_t use_device(void);

cudaError_t primary_context(int device, CUcontext *context);

/* registry.c */

/* From the address of a __global__ function. Any other value is taken for a handle of the driver's. */
cudaError_t find_kernel(const void *entry, CUfunction *function);
const void *entry_of(CUfunction function);

cudaError_t find_symbol(const void *host, CUdeviceptr *address, size_t *size);

/* Points the host's __managed__ variables at their new memory, after a reset. */
void renew_managed_variables(void);

/* copy.c */

cudaError_t describe_linear(CUDA_MEMCPY3D *copy, void *to, const void *from, size_t size, cudaMemcpyKind kind);
cudaError_t describe_box(CUDA_MEMCPY3D *copy, const cudaMemcpy3DParms *stated);
cudaError_t describe_to_symbol(CUDA_MEMCPY3D *copy, const void *symbol, const void *from, size_t size, size_t offset,
                               cudaMemcpyKind kind);
cudaError_t describe_from_symbol(CUDA_MEMCPY3D *copy, void *to, const void *symbol, size_t size, size_t offset,
                                 cudaMemcpyKind kind);

/* arrays.c */

cudaError_t format_of(const cudaChannelFormatDesc *channels, CUarray_format *format, unsigned *count);
cudaChannelFormatDesc channels_of(CUarray_format format, unsigned count);
cudaError_t measure_array(CUarray array, size_t *texel_bytes, size_t *row_bytes);

#endif
