/* libcudart turns each call into those of libcuda, in the thread's current context. It is built once for each major
 * version of CUDA. */
#ifndef CUDA_RUNTIME_RUNTIME_H
#define CUDA_RUNTIME_RUNTIME_H

#include "cuda/api/runtime_types.h"
#include "cuda/driver_calls.h"

/* Names the newest form of a call. In CUDA 12 that has a suffix, and in CUDA 13 it has the plain name. */
#if CUDART_MAJOR == 12
#define LATEST(name, suffix) name##suffix
#else
#define LATEST(name, suffix) name
#endif

/* These wrap the body of an exported call, and keep a failure as the thread's last error. STARTED first initializes the
 * driver. IN_CONTEXT also makes sure that the thread has a current context. */
#define REMEMBERED(result) LOGGED(remember(result))
#define STARTED(result) REMEMBERED(THEN(cuInit(0), result))
#define IN_CONTEXT(result) REMEMBERED(THEN(use_device(), result))

/* errors.c */

/* remember() keeps a failure as the thread's last error, and returns it. take_error() returns that and clears it. */
cudaError_t remember(cudaError_t result);
cudaError_t take_error(void);

/* device.c */

/* Makes device 0's primary context current, unless the thread has a current context already. */
cudaError_t use_device(void);

cudaError_t primary_context(int device, CUcontext *context);

/* registry.c */

/* Finds the kernel whose host stub is at `entry`, the address of a __global__ function. Any other value is assumed to
 * be a CUfunction or CUkernel already. entry_of() is the inverse. */
cudaError_t find_kernel(const void *entry, CUfunction *function);
const void *entry_of(CUfunction function);

cudaError_t find_symbol(const void *host, CUdeviceptr *address, size_t *size);

/* Points the host's __managed__ variables at their new memory, after a reset. */
void renew_managed_variables(void);

/* copy.c */

/* Each of these turns the arguments of one of the runtime's copies into the driver's description. */
cudaError_t describe_linear(CUDA_MEMCPY3D *copy, void *to, const void *from, size_t size, cudaMemcpyKind kind);
cudaError_t describe_box(CUDA_MEMCPY3D *copy, const cudaMemcpy3DParms *requested);
cudaError_t describe_to_symbol(CUDA_MEMCPY3D *copy, const void *symbol, const void *from, size_t size, size_t offset,
                               cudaMemcpyKind kind);
cudaError_t describe_from_symbol(CUDA_MEMCPY3D *copy, void *to, const void *symbol, size_t size, size_t offset,
                                 cudaMemcpyKind kind);

/* arrays.c */

cudaError_t format_of(const cudaChannelFormatDesc *channels, CUarray_format *format, unsigned *count);
cudaChannelFormatDesc channels_of(CUarray_format format, unsigned count);
cudaError_t measure_array(CUarray array, size_t *texel_bytes, size_t *row_bytes);

#endif
