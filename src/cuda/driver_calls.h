/* Declares those calls of libcuda that libcudart, or another file of libcuda, makes. */
#ifndef CUDA_DRIVER_CALLS_H
#define CUDA_DRIVER_CALLS_H

#include "cuda/common.h"

EXPORT CUresult cuArray3DCreate_v2(CUarray *array, const CUDA_ARRAY3D_DESCRIPTOR *description);
EXPORT CUresult cuArray3DGetDescriptor_v2(CUDA_ARRAY3D_DESCRIPTOR *description, CUarray array);
EXPORT CUresult cuArrayDestroy(CUarray array);
EXPORT CUresult cuCtxDisablePeerAccess(CUcontext peer);
EXPORT CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned flags);
EXPORT CUresult cuCtxGetCacheConfig(CUfunc_cache *preference);
EXPORT CUresult cuCtxGetCurrent(CUcontext *context);
EXPORT CUresult cuCtxGetDevice(CUdevice *device);
EXPORT CUresult cuCtxGetFlags(unsigned *flags);
EXPORT CUresult cuCtxGetLimit(size_t *value, CUlimit limit);
EXPORT CUresult cuCtxGetSharedMemConfig(CUsharedconfig *banks);
EXPORT CUresult cuCtxGetStreamPriorityRange(int *least, int *greatest);
EXPORT CUresult cuCtxPopCurrent_v2(CUcontext *context);
EXPORT CUresult cuCtxPushCurrent_v2(CUcontext context);
EXPORT CUresult cuCtxResetPersistingL2Cache(void);
EXPORT CUresult cuCtxSetCacheConfig(CUfunc_cache preference);
EXPORT CUresult cuCtxSetCurrent(CUcontext context);
EXPORT CUresult cuCtxSetFlags(unsigned flags);
EXPORT CUresult cuCtxSetLimit(CUlimit limit, size_t value);
EXPORT CUresult cuCtxSetSharedMemConfig(CUsharedconfig banks);
EXPORT CUresult cuCtxSynchronize(void);
EXPORT CUresult cuDeviceCanAccessPeer(int *can_access, CUdevice device, CUdevice peer);
EXPORT CUresult cuDeviceGet(CUdevice *device, int ordinal);
EXPORT CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device);
EXPORT CUresult cuDeviceGetCount(int *count);
EXPORT CUresult cuDeviceGetDefaultMemPool(CUmemoryPool *pool, CUdevice device);
EXPORT CUresult cuDeviceGetGraphMemAttribute(CUdevice device, CUgraphMem_attribute attribute, void *value);
EXPORT CUresult cuDeviceGetMemPool(CUmemoryPool *pool, CUdevice device);
EXPORT CUresult cuDeviceGetName(char *name, int capacity, CUdevice device);
EXPORT CUresult cuDeviceGetP2PAttribute(int *value, CUdevice_P2PAttribute attribute, CUdevice device, CUdevice peer);
EXPORT CUresult cuDeviceGetPCIBusId(char *id, int capacity, CUdevice device);
EXPORT CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice device);
EXPORT CUresult cuDeviceGraphMemTrim(CUdevice device);
EXPORT CUresult cuDevicePrimaryCtxReset_v2(CUdevice device);
EXPORT CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device);
EXPORT CUresult cuDevicePrimaryCtxSetFlags_v2(CUdevice device, unsigned flags);
EXPORT CUresult cuDeviceSetMemPool(CUdevice device, CUmemoryPool pool);
EXPORT CUresult cuDeviceTotalMem_v2(size_t *bytes, CUdevice device);
EXPORT CUresult cuDriverGetVersion(int *version);
EXPORT CUresult cuEventCreate(CUevent *event, unsigned flags);
EXPORT CUresult cuEventDestroy(CUevent event);
EXPORT CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end);
EXPORT CUresult cuEventElapsedTime_v2(float *milliseconds, CUevent start, CUevent end);
EXPORT CUresult cuEventQuery(CUevent event);
EXPORT CUresult cuEventRecord(CUevent event, CUstream stream);
EXPORT CUresult cuEventRecordWithFlags(CUevent event, CUstream stream, unsigned flags);
EXPORT CUresult cuEventSynchronize(CUevent event);
EXPORT CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function);
EXPORT CUresult cuFuncGetName(const char **name, CUfunction function);
EXPORT CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *size);
EXPORT CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value);
EXPORT CUresult cuFuncSetCacheConfig(CUfunction function, CUfunc_cache preference);
EXPORT CUresult cuFuncSetSharedMemConfig(CUfunction function, CUsharedconfig banks);
EXPORT CUresult cuGetProcAddress_v2(const char *name, void **function, int version, cuuint64_t flags,
                                    CUdriverProcAddressQueryResult *outcome);
EXPORT CUresult cuGraphAddChildGraphNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,
                                         size_t count, CUgraph described);
EXPORT CUresult cuGraphAddDependencies(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to, size_t count);
EXPORT CUresult cuGraphAddDependencies_v2(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
                                          const CUgraphEdgeData *edges, size_t count);
EXPORT CUresult cuGraphAddEmptyNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies, size_t count);
EXPORT CUresult cuGraphAddEventRecordNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,
                                          size_t count, CUevent described);
EXPORT CUresult cuGraphAddEventWaitNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies, size_t count,
                                        CUevent described);
EXPORT CUresult cuGraphAddHostNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies, size_t count,
                                   const CUDA_HOST_NODE_PARAMS *described);
EXPORT CUresult cuGraphAddKernelNode_v2(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies, size_t count,
                                        const CUDA_KERNEL_NODE_PARAMS *described);
EXPORT CUresult cuGraphAddMemAllocNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies, size_t count,
                                       CUDA_MEM_ALLOC_NODE_PARAMS *described);
EXPORT CUresult cuGraphAddMemFreeNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies, size_t count,
                                      CUdeviceptr described);
EXPORT CUresult cuGraphAddMemcpyNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies, size_t count,
                                     const CUDA_MEMCPY3D *described, CUcontext context);
EXPORT CUresult cuGraphAddMemsetNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies, size_t count,
                                     const CUDA_MEMSET_NODE_PARAMS *described, CUcontext context);
EXPORT CUresult cuGraphChildGraphNodeGetGraph(CUgraphNode node, CUgraph *result);
EXPORT CUresult cuGraphClone(CUgraph *clone, CUgraph graph);
EXPORT CUresult cuGraphCreate(CUgraph *graph, unsigned flags);
EXPORT CUresult cuGraphDestroy(CUgraph graph);
EXPORT CUresult cuGraphDestroyNode(CUgraphNode node);
EXPORT CUresult cuGraphEventRecordNodeGetEvent(CUgraphNode node, CUevent *result);
EXPORT CUresult cuGraphEventRecordNodeSetEvent(CUgraphNode node, CUevent described);
EXPORT CUresult cuGraphEventWaitNodeGetEvent(CUgraphNode node, CUevent *result);
EXPORT CUresult cuGraphEventWaitNodeSetEvent(CUgraphNode node, CUevent described);
EXPORT CUresult cuGraphExecChildGraphNodeSetParams(CUgraphExec executable, CUgraphNode node, CUgraph described);
EXPORT CUresult cuGraphExecDestroy(CUgraphExec executable);
EXPORT CUresult cuGraphExecEventRecordNodeSetEvent(CUgraphExec executable, CUgraphNode node, CUevent described);
EXPORT CUresult cuGraphExecEventWaitNodeSetEvent(CUgraphExec executable, CUgraphNode node, CUevent described);
EXPORT CUresult cuGraphExecGetFlags(CUgraphExec executable, cuuint64_t *flags);
EXPORT CUresult cuGraphExecHostNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                             const CUDA_HOST_NODE_PARAMS *described);
EXPORT CUresult cuGraphExecKernelNodeSetParams_v2(CUgraphExec executable, CUgraphNode node,
                                                  const CUDA_KERNEL_NODE_PARAMS *described);
EXPORT CUresult cuGraphExecMemcpyNodeSetParams(CUgraphExec executable, CUgraphNode node, const CUDA_MEMCPY3D *described,
                                               CUcontext context);
EXPORT CUresult cuGraphExecMemsetNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                               const CUDA_MEMSET_NODE_PARAMS *described, CUcontext context);
EXPORT CUresult cuGraphExecUpdate_v2(CUgraphExec executable, CUgraph graph, CUgraphExecUpdateResultInfo *outcome);
EXPORT CUresult cuGraphGetEdges(CUgraph graph, CUgraphNode *from, CUgraphNode *to, size_t *count);
EXPORT CUresult cuGraphGetEdges_v2(CUgraph graph, CUgraphNode *from, CUgraphNode *to, CUgraphEdgeData *edges,
                                   size_t *count);
EXPORT CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode *nodes, size_t *count);
EXPORT CUresult cuGraphGetRootNodes(CUgraph graph, CUgraphNode *nodes, size_t *count);
EXPORT CUresult cuGraphHostNodeGetParams(CUgraphNode node, CUDA_HOST_NODE_PARAMS *result);
EXPORT CUresult cuGraphHostNodeSetParams(CUgraphNode node, const CUDA_HOST_NODE_PARAMS *described);
EXPORT CUresult cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph, unsigned long long flags);
EXPORT CUresult cuGraphInstantiateWithParams(CUgraphExec *executable, CUgraph graph,
                                             CUDA_GRAPH_INSTANTIATE_PARAMS *request);
EXPORT CUresult cuGraphKernelNodeCopyAttributes(CUgraphNode to, CUgraphNode from);
EXPORT CUresult cuGraphKernelNodeGetAttribute(CUgraphNode node, CUlaunchAttributeID id, CUlaunchAttributeValue *value);
EXPORT CUresult cuGraphKernelNodeGetParams_v2(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS *result);
EXPORT CUresult cuGraphKernelNodeSetAttribute(CUgraphNode node, CUlaunchAttributeID id,
                                              const CUlaunchAttributeValue *value);
EXPORT CUresult cuGraphKernelNodeSetParams_v2(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS *described);
EXPORT CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream);
EXPORT CUresult cuGraphMemAllocNodeGetParams(CUgraphNode node, CUDA_MEM_ALLOC_NODE_PARAMS *result);
EXPORT CUresult cuGraphMemFreeNodeGetParams(CUgraphNode node, CUdeviceptr *result);
EXPORT CUresult cuGraphMemcpyNodeSetParams(CUgraphNode node, const CUDA_MEMCPY3D *described);
EXPORT CUresult cuGraphMemsetNodeGetParams(CUgraphNode node, CUDA_MEMSET_NODE_PARAMS *result);
EXPORT CUresult cuGraphMemsetNodeSetParams(CUgraphNode node, const CUDA_MEMSET_NODE_PARAMS *described);
EXPORT CUresult cuGraphNodeFindInClone(CUgraphNode *copy, CUgraphNode original, CUgraph clone);
EXPORT CUresult cuGraphNodeGetDependencies(CUgraphNode node, CUgraphNode *nodes, size_t *count);
EXPORT CUresult cuGraphNodeGetDependencies_v2(CUgraphNode node, CUgraphNode *nodes, CUgraphEdgeData *edges,
                                              size_t *count);
EXPORT CUresult cuGraphNodeGetDependentNodes(CUgraphNode node, CUgraphNode *nodes, size_t *count);
EXPORT CUresult cuGraphNodeGetDependentNodes_v2(CUgraphNode node, CUgraphNode *nodes, CUgraphEdgeData *edges,
                                                size_t *count);
EXPORT CUresult cuGraphNodeGetEnabled(CUgraphExec executable, CUgraphNode node, unsigned *is_enabled);
EXPORT CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType *type);
EXPORT CUresult cuGraphNodeSetEnabled(CUgraphExec executable, CUgraphNode node, unsigned is_enabled);
EXPORT CUresult cuGraphRemoveDependencies(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to, size_t count);
EXPORT CUresult cuGraphRemoveDependencies_v2(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
                                             const CUgraphEdgeData *edges, size_t count);
EXPORT CUresult cuGraphUpload(CUgraphExec executable, CUstream stream);
EXPORT CUresult cuInit(unsigned flags);
EXPORT CUresult cuKernelGetFunction(CUfunction *function, CUkernel kernel);
EXPORT CUresult cuKernelGetName(const char **name, CUkernel kernel);
EXPORT CUresult cuKernelSetAttribute(CUfunction_attribute attribute, int value, CUkernel kernel, CUdevice device);
EXPORT CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void *user);
EXPORT CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **arguments, void **extra);
EXPORT CUresult cuLibraryEnumerateKernels(CUkernel *kernels, unsigned capacity, CUlibrary library);
EXPORT CUresult cuLibraryGetGlobal(CUdeviceptr *address, size_t *size, CUlibrary library, const char *name);
EXPORT CUresult cuLibraryGetKernel(CUkernel *kernel, CUlibrary library, const char *name);
EXPORT CUresult cuLibraryGetKernelCount(unsigned *count, CUlibrary library);
EXPORT CUresult cuLibraryGetManaged(CUdeviceptr *address, size_t *size, CUlibrary library, const char *name);
EXPORT CUresult cuLibraryLoadData(CUlibrary *library, const void *image, const CUjit_option *names, void **values,
                                  unsigned option_count, const CUlibraryOption *hints, void **hint_values,
                                  unsigned hint_count);
EXPORT CUresult cuLibraryLoadFromFile(CUlibrary *library, const char *path, const CUjit_option *names, void **values,
                                      unsigned option_count, const CUlibraryOption *hints, void **hint_values,
                                      unsigned hint_count);
EXPORT CUresult cuLibraryUnload(CUlibrary library);
EXPORT CUresult cuMemAdvise(CUdeviceptr address, size_t size, CUmem_advise advice, CUdevice device);
EXPORT CUresult cuMemAdvise_v2(CUdeviceptr address, size_t size, CUmem_advise advice, CUmemLocation location);
EXPORT CUresult cuMemAllocAsync(CUdeviceptr *address, size_t size, CUstream stream);
EXPORT CUresult cuMemAllocFromPoolAsync(CUdeviceptr *address, size_t size, CUmemoryPool pool, CUstream stream);
EXPORT CUresult cuMemAllocHost_v2(void **host, size_t size);
EXPORT CUresult cuMemAllocManaged(CUdeviceptr *address, size_t size, unsigned flags);
EXPORT CUresult cuMemAllocPitch_v2(CUdeviceptr *address, size_t *pitch, size_t row_bytes, size_t rows,
                                   unsigned element_bytes);
EXPORT CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t size);
EXPORT CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream);
EXPORT CUresult cuMemFreeHost(void *host);
EXPORT CUresult cuMemFree_v2(CUdeviceptr address);
EXPORT CUresult cuMemGetInfo_v2(size_t *available, size_t *total);
EXPORT CUresult cuMemHostAlloc(void **host, size_t size, unsigned flags);
EXPORT CUresult cuMemHostGetDevicePointer_v2(CUdeviceptr *address, void *host, unsigned flags);
EXPORT CUresult cuMemHostGetFlags(unsigned *flags, void *host);
EXPORT CUresult cuMemHostRegister_v2(void *host, size_t size, unsigned flags);
EXPORT CUresult cuMemHostUnregister(void *host);
EXPORT CUresult cuMemPoolCreate(CUmemoryPool *pool, const CUmemPoolProps *properties);
EXPORT CUresult cuMemPoolDestroy(CUmemoryPool pool);
EXPORT CUresult cuMemPoolGetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void *value);
EXPORT CUresult cuMemPoolSetAccess(CUmemoryPool pool, const CUmemAccessDesc *grants, size_t count);
EXPORT CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void *value);
EXPORT CUresult cuMemPoolTrimTo(CUmemoryPool pool, size_t kept_bytes);
EXPORT CUresult cuMemPrefetchAsync(CUdeviceptr address, size_t size, CUdevice device, CUstream stream);
EXPORT CUresult cuMemPrefetchAsync_v2(CUdeviceptr address, size_t size, CUmemLocation location, unsigned flags,
                                      CUstream stream);
EXPORT CUresult cuMemcpy3DAsync_v2(const CUDA_MEMCPY3D *copy, CUstream stream);
EXPORT CUresult cuMemcpy3DPeer(const CUDA_MEMCPY3D *copy);
EXPORT CUresult cuMemcpy3D_v2(const CUDA_MEMCPY3D *copy);
EXPORT CUresult cuMemcpyPeer(CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context,
                             size_t size);
EXPORT CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context,
                                  size_t size, CUstream stream);
EXPORT CUresult cuMemsetD2D8Async(CUdeviceptr to, size_t pitch, unsigned char value, size_t width, size_t height,
                                  CUstream stream);
EXPORT CUresult cuMemsetD2D8_v2(CUdeviceptr to, size_t pitch, unsigned char value, size_t width, size_t height);
EXPORT CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t count, CUstream stream);
EXPORT CUresult cuMemsetD8_v2(CUdeviceptr to, unsigned char value, size_t count);
EXPORT CUresult cuMipmappedArrayCreate(CUmipmappedArray *array, const CUDA_ARRAY3D_DESCRIPTOR *description,
                                       unsigned levels);
EXPORT CUresult cuMipmappedArrayDestroy(CUmipmappedArray array);
EXPORT CUresult cuMipmappedArrayGetLevel(CUarray *result, CUmipmappedArray array, unsigned level);
EXPORT CUresult cuOccupancyAvailableDynamicSMemPerBlock(size_t *bytes, CUfunction function, int blocks, int threads);
EXPORT CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction function, int threads,
                                                            size_t dynamic_bytes);
EXPORT CUresult cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks, CUfunction function, int threads,
                                                                     size_t dynamic_bytes, unsigned flags);
EXPORT CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **values,
                                       CUdeviceptr pointer);
EXPORT CUresult cuProfilerStart(void);
EXPORT CUresult cuProfilerStop(void);
EXPORT CUresult cuStreamAddCallback(CUstream stream, CUstreamCallback function, void *user, unsigned flags);
EXPORT CUresult cuStreamAttachMemAsync(CUstream stream, CUdeviceptr address, size_t size, unsigned flags);
EXPORT CUresult cuStreamBeginCaptureToGraph(CUstream stream, CUgraph graph, const CUgraphNode *dependencies,
                                            const CUgraphEdgeData *edges, size_t count, CUstreamCaptureMode mode);
EXPORT CUresult cuStreamBeginCaptureToGraph_ptsz(CUstream stream, CUgraph graph, const CUgraphNode *dependencies,
                                                 const CUgraphEdgeData *edges, size_t count, CUstreamCaptureMode mode);
EXPORT CUresult cuStreamBeginCapture_v2(CUstream stream, CUstreamCaptureMode mode);
EXPORT CUresult cuStreamBeginCapture_v2_ptsz(CUstream stream, CUstreamCaptureMode mode);
EXPORT CUresult cuStreamCreate(CUstream *stream, unsigned flags);
EXPORT CUresult cuStreamCreateWithPriority(CUstream *stream, unsigned flags, int priority);
EXPORT CUresult cuStreamDestroy(CUstream stream);
EXPORT CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph);
EXPORT CUresult cuStreamGetCaptureInfo_v2(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id,
                                          CUgraph *graph, const CUgraphNode **dependencies, size_t *count);
EXPORT CUresult cuStreamGetCaptureInfo_v3(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id,
                                          CUgraph *graph, const CUgraphNode **dependencies,
                                          const CUgraphEdgeData **edges, size_t *count);
EXPORT CUresult cuStreamGetCtx(CUstream stream, CUcontext *context);
EXPORT CUresult cuStreamGetDevice(CUstream stream, CUdevice *device);
EXPORT CUresult cuStreamGetFlags(CUstream stream, unsigned *flags);
EXPORT CUresult cuStreamGetId(CUstream stream, unsigned long long *id);
EXPORT CUresult cuStreamGetPriority(CUstream stream, int *priority);
EXPORT CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status);
EXPORT CUresult cuStreamQuery(CUstream stream);
EXPORT CUresult cuStreamSetAttribute(CUstream stream, CUlaunchAttributeID id, const CUlaunchAttributeValue *value);
EXPORT CUresult cuStreamSynchronize(CUstream stream);
EXPORT CUresult cuStreamUpdateCaptureDependencies(CUstream stream, CUgraphNode *dependencies, size_t count,
                                                  unsigned flags);
EXPORT CUresult cuStreamUpdateCaptureDependencies_v2(CUstream stream, CUgraphNode *dependencies,
                                                     const CUgraphEdgeData *edges, size_t count, unsigned flags);
EXPORT CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags);
EXPORT CUresult cuSurfObjectCreate(CUsurfObject *surface, const CUDA_RESOURCE_DESC *resource);
EXPORT CUresult cuSurfObjectDestroy(CUsurfObject surface);
EXPORT CUresult cuSurfObjectGetResourceDesc(CUDA_RESOURCE_DESC *description, CUsurfObject surface);
EXPORT CUresult cuTexObjectCreate(CUtexObject *texture, const CUDA_RESOURCE_DESC *resource,
                                  const CUDA_TEXTURE_DESC *sampling, const CUDA_RESOURCE_VIEW_DESC *view);
EXPORT CUresult cuTexObjectDestroy(CUtexObject texture);
EXPORT CUresult cuTexObjectGetResourceDesc(CUDA_RESOURCE_DESC *description, CUtexObject texture);
EXPORT CUresult cuTexObjectGetResourceViewDesc(CUDA_RESOURCE_VIEW_DESC *description, CUtexObject texture);
EXPORT CUresult cuTexObjectGetTextureDesc(CUDA_TEXTURE_DESC *description, CUtexObject texture);
EXPORT CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode);

#endif
