/* Stream capture, which records a stream's work as a graph instead of running it. Whatever mode the program asks for, a
 * capture forbids only what CUDA's relaxed mode forbids. */
#include "cuda/driver/work.h"

#include <stdlib.h>

struct capture {
    uint64_t id;
    CUgraph graph;
    bool owns_graph;
    bool is_invalidated;
    bool is_per_thread;
    VECTOR(CUstream) streams; /* The first is the origin stream, where the capture began. */
    LIST_ENTRY(capture) link;
};

static LIST_HEAD(, capture) captures;
static atomic_uint capture_count;
static uint64_t last_id;

/* Code that is compiled with --default-stream per-thread uses calls that end in _ptsz or _ptds. We export those as
 * aliases of the plain calls, because a program can tell the two default streams apart only by capturing. So the calls
 * that begin a capture are distinct, and while one of their captures lasts, the null handle means the calling thread's
 * stream. This counts those captures. */
static atomic_uint per_thread_count;

bool has_per_thread_capture(void)
{
    return per_thread_count;
}

static CUresult invalidate(capture *active, CUresult result)
{
    active->is_invalidated = true;
    return result;
}

bool invalidate_captures(CUcontext context, bool only_blocking)
{
    bool has_invalidated = false;
    if (!capture_count)
        return false;
    lock_objects();
    for (capture *active = LIST_FIRST(&captures); active; active = LIST_NEXT(active, link)) {
        for (size_t i = 0; i < active->streams.count; i++) {
            CUstream stream = active->streams.items[i];
            if (stream->base.context == context && !(only_blocking && stream->flags & CU_STREAM_NON_BLOCKING))
                has_invalidated = active->is_invalidated = true;
        }
    }
    unlock_objects();
    return has_invalidated;
}

CUresult check_not_captured(CUstream stream)
{
    if (stream->capture)
        return invalidate(stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    if (stream == stream->base.context->default_stream && invalidate_captures(stream->base.context, true))
        return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
    return CUDA_SUCCESS;
}

static void join(capture *active, CUstream stream)
{
    vector_push(&active->streams, stream);
    stream->capture = active;
    stream->frontier.count = 0;
}

CUresult capture_operation(CUstream stream, const operation *work)
{
    if (stream->capture->is_invalidated)
        return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    node_list *frontier = &stream->frontier;
    CUgraphNode node = add_node(stream->capture->graph, clone_operation(work), frontier->items, frontier->count);
    frontier->count = 0;
    vector_push(frontier, node);
    return CUDA_SUCCESS;
}

CUresult capture_record(CUstream stream, CUevent event)
{
    event->capture_id = stream->capture->id;
    event->frontier.count = 0;
    add_nodes(&event->frontier, stream->frontier.items, stream->frontier.count);
    return stream->capture->is_invalidated ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS;
}

CUresult capture_wait(CUstream stream, CUevent event)
{
    if (!event->capture_id)
        return event->is_recorded ? invalidate(stream->capture, CUDA_ERROR_STREAM_CAPTURE_ISOLATION) : CUDA_SUCCESS;
    capture *active = LIST_FIRST(&captures);
    while (active && active->id != event->capture_id)
        active = LIST_NEXT(active, link);
    if (!active)
        return CUDA_ERROR_INVALID_VALUE;
    if (stream->capture && stream->capture != active)
        return invalidate(active, invalidate(stream->capture, CUDA_ERROR_STREAM_CAPTURE_MERGE));
    if (stream == stream->base.context->default_stream)
        return invalidate(active, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    if (!stream->capture)
        join(active, stream);
    add_nodes(&stream->frontier, event->frontier.items, event->frontier.count);
    return CUDA_SUCCESS;
}

static CUresult begin(CUstream stream, CUgraph graph, const CUgraphNode *dependencies, size_t count)
{
    if (stream == stream->base.context->default_stream)
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    if (stream->capture)
        return CUDA_ERROR_ILLEGAL_STATE;
    TRY(check_nodes(graph, dependencies, count));
    capture *active = NEW(capture);
    *active = (capture){++last_id, graph ? graph : create_graph(KIND_GRAPH), .owns_graph = !graph};
    LIST_INSERT_HEAD(&captures, active, link);
    capture_count++;
    join(active, stream);
    add_nodes(&stream->frontier, dependencies, count);
    return CUDA_SUCCESS;
}

EXPORT CUresult cuStreamBeginCapture_v2(CUstream stream, CUstreamCaptureMode mode)
{
    (void)mode;
    return ON_STREAM(stream, LOCKED(begin(stream, NULL, NULL, 0)));
}

static CUresult begin_per_thread(CUstream stream, CUgraph graph, const CUgraphNode *dependencies, size_t count)
{
    TRY(begin(stream, graph, dependencies, count));
    stream->capture->is_per_thread = true;
    per_thread_count++;
    return CUDA_SUCCESS;
}

EXPORT CUresult cuStreamBeginCapture_v2_ptsz(CUstream stream, CUstreamCaptureMode mode)
{
    (void)mode;
    stream = stream ? stream : PER_THREAD_STREAM;
    return ON_STREAM(stream, LOCKED(begin_per_thread(stream, NULL, NULL, 0)));
}

EXPORT CUresult cuStreamBeginCaptureToGraph(CUstream stream, CUgraph graph, const CUgraphNode *dependencies,
                                            const CUgraphEdgeData *edges, size_t count, CUstreamCaptureMode mode)
{
    (void)edges, (void)mode;
    return ON_STREAM(stream, WITH(graph, GRAPH, LOCKED(begin(stream, graph, dependencies, count))));
}

EXPORT CUresult cuStreamBeginCaptureToGraph_ptsz(CUstream stream, CUgraph graph, const CUgraphNode *dependencies,
                                                 const CUgraphEdgeData *edges, size_t count, CUstreamCaptureMode mode)
{
    (void)edges, (void)mode;
    stream = stream ? stream : PER_THREAD_STREAM;
    return ON_STREAM(stream, WITH(graph, GRAPH, LOCKED(begin_per_thread(stream, graph, dependencies, count))));
}

static void release_capture(capture *active)
{
    per_thread_count -= active->is_per_thread;
    for (size_t i = 0; i < active->streams.count; i++) {
        active->streams.items[i]->capture = NULL;
        active->streams.items[i]->frontier.count = 0;
    }
    if (active->owns_graph)
        destroy_object(active->graph);
    LIST_REMOVE(active, link);
    capture_count--;
    free(active->streams.items);
    free(active);
}

/* A program may destroy any stream but the one where the capture began, and the capture goes on without it. */
void abandon_capture(CUstream stream)
{
    lock_objects();
    capture *active = stream->capture;
    for (size_t i = 1; active && i < active->streams.count; i++) {
        if (active->streams.items[i] == stream)
            active->streams.items[i] = active->streams.items[--active->streams.count];
    }
    if (active && active->streams.items[0] == stream)
        release_capture(active);
    unlock_objects();
}

static bool has_successor(const capture *active, CUgraphNode node)
{
    for (size_t i = 0; i < active->graph->nodes.count; i++) {
        if (has_node(&active->graph->nodes.items[i]->dependencies, node))
            return true;
    }
    return has_node(&active->streams.items[0]->frontier, node);
}

/* A capture can end only once the work of each stream that joined it leads back into the origin stream. */
static bool is_rejoined(const capture *active)
{
    for (size_t i = 1; i < active->streams.count; i++) {
        const node_list *frontier = &active->streams.items[i]->frontier;
        for (size_t j = 0; j < frontier->count; j++) {
            if (!has_successor(active, frontier->items[j]))
                return false;
        }
    }
    return true;
}

static CUresult end(CUstream stream, CUgraph *graph)
{
    capture *active = stream->capture;
    GIVE_IF_ASKED(graph, NULL);
    if (!active)
        return CUDA_ERROR_ILLEGAL_STATE;
    if (active->streams.items[0] != stream)
        return invalidate(active, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED);
    CUresult result = is_rejoined(active) ? CUDA_SUCCESS : CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
    if (active->is_invalidated)
        result = CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    if (!result && graph) {
        *graph = active->graph;
        active->owns_graph = false;
    }
    release_capture(active);
    return result;
}

EXPORT CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph)
{
    return ON_STREAM(stream, LOCKED(end(stream, graph)));
}

static CUresult describe(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id, CUgraph *graph,
                         const CUgraphNode **dependencies, size_t *count)
{
    const capture *active = stream->capture;
    if (!active)
        return GIVE(status, CU_STREAM_CAPTURE_STATUS_NONE);
    GIVE_IF_ASKED(id, active->id);
    GIVE_IF_ASKED(graph, active->graph);
    GIVE_IF_ASKED(dependencies, stream->frontier.items);
    GIVE_IF_ASKED(count, stream->frontier.count);
    return GIVE(status,
                active->is_invalidated ? CU_STREAM_CAPTURE_STATUS_INVALIDATED : CU_STREAM_CAPTURE_STATUS_ACTIVE);
}

EXPORT CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status)
{
    return ON_STREAM(stream, LOCKED(describe(stream, status, NULL, NULL, NULL, NULL)));
}

EXPORT CUresult cuStreamGetCaptureInfo_v2(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id,
                                          CUgraph *graph, const CUgraphNode **dependencies, size_t *count)
{
    return ON_STREAM(stream, LOCKED(describe(stream, status, id, graph, dependencies, count)));
}

/* Every edge here is a full dependency, and CUDA lets the edge data be NULL for those. */
EXPORT CUresult cuStreamGetCaptureInfo_v3(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id,
                                          CUgraph *graph, const CUgraphNode **dependencies,
                                          const CUgraphEdgeData **edges, size_t *count)
{
    GIVE_IF_ASKED(edges, NULL);
    return ON_STREAM(stream, LOCKED(describe(stream, status, id, graph, dependencies, count)));
}

static CUresult update(CUstream stream, const CUgraphNode *dependencies, size_t count, unsigned flags)
{
    TRY(stream->capture ? check_nodes(stream->capture->graph, dependencies, count) : CUDA_ERROR_ILLEGAL_STATE);
    node_list updated = {0};
    if (flags != CU_STREAM_SET_CAPTURE_DEPENDENCIES)
        add_nodes(&updated, stream->frontier.items, stream->frontier.count);
    add_nodes(&updated, dependencies, count);
    free(stream->frontier.items);
    stream->frontier = updated;
    return CUDA_SUCCESS;
}

EXPORT CUresult cuStreamUpdateCaptureDependencies(CUstream stream, CUgraphNode *dependencies, size_t count,
                                                  unsigned flags)
{
    return ON_STREAM(stream, LOCKED(update(stream, dependencies, count, flags)));
}

EXPORT CUresult cuStreamUpdateCaptureDependencies_v2(CUstream stream, CUgraphNode *dependencies,
                                                     const CUgraphEdgeData *edges, size_t count, unsigned flags)
{
    (void)edges;
    return ON_STREAM(stream, LOCKED(update(stream, dependencies, count, flags)));
}

static CUresult exchange(CUstreamCaptureMode *mode)
{
    static _Thread_local CUstreamCaptureMode kept;
    CUstreamCaptureMode earlier = kept;
    kept = mode ? *mode : kept;
    return GIVE(mode, earlier);
}

EXPORT CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    return LOGGED(exchange(mode));
}
