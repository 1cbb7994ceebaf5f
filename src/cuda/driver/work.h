/* Work for a device. Whatever a stream can do is an operation, which is either run or, during a capture, becomes a node
 * of a graph. */
#ifndef CUDA_DRIVER_WORK_H
#define CUDA_DRIVER_WORK_H

#include "cuda/driver/driver.h"

typedef struct launch {
    CUfunction function; /* Or a kernel. */
    ptx2spv_shape shape;
    uint8_t *parameters; /* Packed. */
    size_t parameter_bytes;
} launch;

/* It holds handles and addresses, which are checked each time that it runs. It owns a launch's parameters, a child
 * graph, and a use of the memory that it allocates. */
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
    void **arguments; /* Into a launch's parameters, once they have been asked for. */
    bool is_disabled;
    size_t scratch;
};

/* An executable graph is a copy with a handle of another kind. */
struct CUgraph_st {
    object base;
    node_list nodes;
    node_list order; /* Once it is part of an executable graph: each node after its dependencies. */
    unsigned long long flags;
};

typedef struct capture capture;

struct CUstream_st {
    object base;
    ptx2spv_stream *queue;
    unsigned flags;
    uint64_t thread; /* For a thread's default stream, that thread's number. */
    capture *capture;
    node_list frontier; /* In a capture, what the next node depends on. */
};

struct CUevent_st {
    object base;
    ptx2spv_event *handle;
    unsigned flags;
    bool is_recorded;
    uint64_t capture_id; /* Of the capture that it was last recorded in, or 0. */
    node_list frontier;
};

/* stream.c */

#define ON_STREAM(stream, result) STARTED(THEN(find_stream(&(stream)), result))

CUstream create_default_stream(CUcontext context);

/* Changes the handle of a default stream into the stream, and checks any other. Fails if its context has. */
CUresult find_stream(CUstream *handle);
CUresult wait_for_stream(CUstream stream);
CUresult run_host_function(CUstream stream, const CUDA_HOST_NODE_PARAMS *call);

/* operation.c */

/* Runs or captures the operation. submit_once() then releases it. */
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
CUresult check_launch_attribute(CUlaunchAttributeID id, const CUlaunchAttributeValue *value);

/* copy.c, fill.c and event.c */

CUresult run_copy(CUstream stream, const CUDA_MEMCPY3D *copy);
/* A copy reads pageable memory at once. This first waits for the host functions that may still write it. */
CUresult run_copy_in_order(CUstream stream, const CUDA_MEMCPY3D *copy);
CUresult run_fill(CUstream stream, const CUDA_MEMSET_NODE_PARAMS *fill);
CUresult run_record(CUstream stream, CUevent event);
CUresult run_wait(CUstream stream, CUevent event);

/* capture.c */

CUresult capture_operation(CUstream stream, const operation *work);
CUresult capture_record(CUstream stream, CUevent event);
CUresult capture_wait(CUstream stream, CUevent event);

/* Fails, and spoils the captures concerned, if work in this stream or a wait for it cannot happen now. */
CUresult check_not_captured(CUstream stream);

/* Spoils a context's captures, or those that the default stream is ordered with. Says whether there were any. */
bool spoil_captures(CUcontext context, bool only_blocking);

/* Whether code that was compiled for a default stream of each thread's own is capturing. */
bool has_per_thread_capture(void);

/* Ends the capture that a stream is in, with no graph. */
void abandon_capture(CUstream stream);

/* graph.c */

/* The body of a call on a graph or a node. CUDA calls a bad one an invalid value. */
#define ON_GRAPH(handle, kind, result) \
    STARTED(LOCKED(is_live(handle, KIND_##kind) ? (result) : CUDA_ERROR_INVALID_VALUE))

CUgraph create_graph(object_kind kind);
CUgraph clone_graph(CUgraph graph, object_kind kind);

/* Takes the operation over. */
CUgraphNode add_node(CUgraph graph, operation work, const CUgraphNode *dependencies, size_t count);

bool has_node(const node_list *list, CUgraphNode node);
void add_nodes(node_list *list, const CUgraphNode *nodes, size_t count);
CUresult check_nodes(CUgraph graph, const CUgraphNode *nodes, size_t count);

/* The node that was copied from that one, which may be any value, or NULL. */
CUgraphNode find_copy(CUgraph clone, CUgraphNode original);

/* graph_nodes.c */

/* Takes the operation over. */
void replace_work(CUgraphNode node, operation work);

/* graph_exec.c */

CUresult run_graph(CUstream stream, CUgraph graph);

#endif
