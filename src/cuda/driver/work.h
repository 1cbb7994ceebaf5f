/* Work for a device. Whatever a stream can do is an operation, which is either run or, during a capture, becomes a node
 * of a graph. */
#ifndef CUDA_DRIVER_WORK_H
#define CUDA_DRIVER_WORK_H

#include "cuda/driver/driver.h"

typedef struct launch {
    CUfunction function; /* This may also be a CUkernel. */
    ptx2spv_shape shape;
    uint8_t *parameters; /* Each is at its offset in PTX's layout. */
    size_t parameter_bytes;
    bool is_cooperative;
} launch;

/* An operation refers to handles and addresses, which may be destroyed meanwhile, so they are checked each time that it
 * runs. It owns a launch's parameters, its child graph, and one of the `graph_uses` of the memory that it allocates. */
typedef struct operation {
    CUgraphNodeType type;
    union {
        launch launch;
        CUDA_MEMCPY3D copy;
        CUDA_MEMSET_NODE_PARAMS fill;
        CUDA_HOST_NODE_PARAMS call;
        CUgraph child;
        CUevent event;
        struct {
            const cuda_device *device;
            CUdeviceptr address;
            uint64_t id;
            size_t size;
        } memory;
    };
} operation;

typedef VECTOR(CUgraphNode) node_list;

struct CUgraphNode_st {
    object base;
    CUgraph graph;
    uint64_t original; /* The id of the node that it is a copy of. */
    operation work;
    node_list dependencies;
    void **arguments; /* Pointers into a launch's parameters, made when the program asks for them. */
    bool is_disabled;
    size_t mark; /* Temporary state of whichever walk over the graph is under way. */
};

/* A CUgraphExec is a clone of a CUgraph, in this same structure, whose kind is KIND_EXECUTABLE_GRAPH. */
struct CUgraph_st {
    object base;
    node_list nodes;
    node_list order; /* The nodes in topological order, once the graph is part of an executable one. */
    unsigned long long flags;
    ptx2spv_event *launch_end; /* Marked after each launch of an executable graph, on `launch_device`. */
    const cuda_device *launch_device;
};

typedef struct capture capture;

struct CUstream_st {
    object base;
    ptx2spv_stream *backing;
    unsigned flags;
    uint64_t thread; /* For a thread's default stream, that thread's number. */
    capture *capture;
    node_list frontier; /* In a capture, the nodes that the next one will depend on. */
};

struct CUevent_st {
    object base;
    ptx2spv_event *backing;
    unsigned flags;
    bool is_recorded;
    uint64_t capture_id; /* The capture that it was last recorded in, or 0. */
    node_list frontier;  /* The frontier of the capturing stream at that time. */
};

/* stream.c */

#define ON_STREAM(stream, result) STARTED(THEN(find_stream(&(stream)), result))

CUstream create_default_stream(CUcontext context);

/* Replaces the special handle of a default stream by the stream itself, and checks any other handle. It also fails if
 * the stream's context has a sticky error. */
CUresult find_stream(CUstream *handle);
CUresult wait_for_stream(CUstream stream);
CUresult run_host_function(CUstream stream, const CUDA_HOST_NODE_PARAMS *call);

/* operation.c */

/* Runs the operation or, if the stream is capturing, adds a copy of it to the graph. submit_once() then releases it. */
CUresult submit(CUstream stream, const operation *work);
CUresult submit_once(CUstream stream, operation *work);
CUresult run_operation(CUstream stream, const operation *work);
operation clone_operation(const operation *work);
void release_operation(operation *work);

/* A graph's memory is allocated when its node is made, and stays until the last copy of that node goes. */
CUresult describe_allocation(operation *work, CUcontext context, size_t size, CUdeviceptr *address);
CUresult describe_free(operation *work, CUdeviceptr address);

/* launch.c */

CUresult describe_launch(operation *work, const CUDA_KERNEL_NODE_PARAMS *request);
CUresult run_launch(CUstream stream, const launch *request);

/* Every attribute that is accepted, but for CU_LAUNCH_ATTRIBUTE_COOPERATIVE, is a hint, and is ignored. */
CUresult check_launch_attribute(CUlaunchAttributeID id, const CUlaunchAttributeValue *value);

/* Leaves the launch as it was if that fails, as it does for a cooperative one that the device cannot hold. */
CUresult set_cooperative(launch *work, bool is_cooperative);

/* copy.c, fill.c and event.c */

CUresult run_copy(CUstream stream, const CUDA_MEMCPY3D *copy);

/* Waits for the default stream of a device that need not be the current one, or for nothing if it is NULL. A kernel's
 * failure goes to that device's contexts. */
CUresult wait_for_default_stream(const cuda_device *device);
/* A copy from pageable memory reads it during the call. This form first waits for any host function earlier in the
 * stream, which might still write that memory. */
CUresult run_copy_in_order(CUstream stream, const CUDA_MEMCPY3D *copy);
CUresult run_fill(CUstream stream, const CUDA_MEMSET_NODE_PARAMS *fill);
CUresult run_record(CUstream stream, CUevent event);
CUresult run_wait(CUstream stream, CUevent event);

/* capture.c */

CUresult capture_operation(CUstream stream, const operation *work);
CUresult capture_record(CUstream stream, CUevent event);
CUresult capture_wait(CUstream stream, CUevent event);

/* Fails if the stream is capturing, or is the legacy default stream while a blocking stream is capturing. As in CUDA,
 * that also invalidates those captures. */
CUresult check_not_captured(CUstream stream);

/* Invalidates a context's captures, or only those in blocking streams, and returns whether there were any. */
bool invalidate_captures(CUcontext context, bool only_blocking);

/* Returns whether a capture is under way that was begun by code compiled with --default-stream per-thread. */
bool has_per_thread_capture(void);

/* Takes a stream that is being destroyed out of its capture. If the capture began there, it ends with no graph. */
void abandon_capture(CUstream stream);

/* graph.c */

/* Wraps the body of a call on a graph or a node. CUDA reports a bad one as an invalid value, not an invalid handle. */
#define ON_GRAPH(handle, kind, result) \
    STARTED(LOCKED(is_live(handle, KIND_##kind) ? (result) : CUDA_ERROR_INVALID_VALUE))

CUgraph create_graph(object_kind kind);
CUgraph clone_graph(CUgraph graph, object_kind kind);

/* The node becomes the owner of the operation. */
CUgraphNode add_node(CUgraph graph, operation work, const CUgraphNode *dependencies, size_t count);

bool has_node(const node_list *list, CUgraphNode node);
void add_nodes(node_list *list, const CUgraphNode *nodes, size_t count);
CUresult check_nodes(CUgraph graph, const CUgraphNode *nodes, size_t count);

/* Returns the clone's copy of `original`, or NULL. `original` need not be a valid handle. */
CUgraphNode find_copy(CUgraph clone, CUgraphNode original);

/* graph_nodes.c */

/* The node becomes the owner of the operation. */
void replace_work(CUgraphNode node, operation work);

/* graph_exec.c */

CUresult run_graph(CUstream stream, CUgraph graph);

#endif
