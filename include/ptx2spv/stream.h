/* Streams and events. A stream does its work in order, and the work of different streams may overlap. The device's own
 * stream is ordered with all the others but the non-blocking ones, like CUDA's legacy default stream. Work starts by
 * itself: no wait is needed to flush it. */
#ifndef PTX2SPV_STREAM_H
#define PTX2SPV_STREAM_H

#include <ptx2spv/runtime.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ptx2spv_stream ptx2spv_stream;

/* Returns the device's own stream. Destroying that does nothing. */
PTX2SPV_API ptx2spv_stream *ptx2spv_device_stream(ptx2spv_device *device);

PTX2SPV_API ptx2spv_status ptx2spv_stream_create(ptx2spv_device *device, ptx2spv_stream **stream);

/* A stream that is not ordered with the device's own, like one with cudaStreamNonBlocking. */
PTX2SPV_API ptx2spv_status ptx2spv_stream_create_non_blocking(ptx2spv_device *device, ptx2spv_stream **stream);

/* Work that is already queued on the stream still runs. */
PTX2SPV_API void ptx2spv_stream_destroy(ptx2spv_stream *stream);

/* Like ptx2spv_wait(), but waits for one stream. It reports a failed kernel of any stream. */
PTX2SPV_API ptx2spv_status ptx2spv_stream_wait(ptx2spv_stream *stream);

/* Sets `is_done` to 1 if all the stream's work is done, and otherwise to 0. Once the work is done it also reports a
 * failed kernel, and only that can make it wait. */
PTX2SPV_API ptx2spv_status ptx2spv_stream_query(ptx2spv_stream *stream, int *is_done);

/* The same, for all the work of the device. */
PTX2SPV_API ptx2spv_status ptx2spv_query(ptx2spv_device *device, int *is_done);

/* Like ptx2spv_wait(), for a process that is ending. If the work is not done after this many seconds, it sets `is_done`
 * to 0, delivers what has been printed so far, and starts no more of the work. The device must then not be used or
 * destroyed, and the driver's threads may still be running. */
PTX2SPV_API ptx2spv_status ptx2spv_wait_at_exit(ptx2spv_device *device, double seconds, int *is_done);

/* Like ptx2spv_launch(), but on this stream. */
PTX2SPV_API ptx2spv_status ptx2spv_stream_launch(ptx2spv_stream *stream, ptx2spv_kernel *kernel,
                                                 const ptx2spv_shape *shape, const ptx2spv_argument *arguments,
                                                 size_t argument_count);

/* The same, but the arguments are one block of bytes, each at its ptx2spv_kernel_parameter_offset(). The block is
 * copied, and `size` is at least PTX2SPV_ATTRIBUTE_PARAMETER_BYTES. */
PTX2SPV_API ptx2spv_status ptx2spv_stream_launch_packed(ptx2spv_stream *stream, ptx2spv_kernel *kernel,
                                                        const ptx2spv_shape *shape, const void *parameters,
                                                        size_t size);

/* The general form of those two, which also takes flags. */
PTX2SPV_API ptx2spv_status ptx2spv_stream_launch_described(ptx2spv_stream *stream, ptx2spv_kernel *kernel,
                                                           const ptx2spv_launch_description *description);

/* The bytes of a copy or a fill, in up to three dimensions. `(ptx2spv_region){size}` is a plain run of bytes. */
typedef struct ptx2spv_region {
    size_t row_bytes;
    size_t rows;   /* 0 counts as 1. */
    size_t slices; /* 0 counts as 1. */
    /* From the start of one row or slice to the start of the next. 0 leaves no gap. */
    size_t to_row_pitch;
    size_t to_slice_pitch;
    size_t from_row_pitch;
    size_t from_slice_pitch;
} ptx2spv_region;

/* Pinned or mapped host memory is read or written later, when the stream reaches the copy. Any other host memory has
 * been read or written by the time the call returns, so a copy to it is also a ptx2spv_stream_wait(). */
PTX2SPV_API ptx2spv_status ptx2spv_stream_copy_to_device(ptx2spv_stream *stream, ptx2spv_address to, const void *from,
                                                         const ptx2spv_region *region);
PTX2SPV_API ptx2spv_status ptx2spv_stream_copy_to_host(ptx2spv_stream *stream, void *to, ptx2spv_address from,
                                                       const ptx2spv_region *region);
PTX2SPV_API ptx2spv_status ptx2spv_stream_copy_on_device(ptx2spv_stream *stream, ptx2spv_address to,
                                                         ptx2spv_address from, const ptx2spv_region *region);

/* Repeats the low 1, 2 or 4 bytes of `value`. The address, the rows and the pitches are multiples of that size. */
PTX2SPV_API ptx2spv_status ptx2spv_stream_fill(ptx2spv_stream *stream, ptx2spv_address to, uint32_t value,
                                               size_t value_bytes, const ptx2spv_region *region);

/* `failure` tells whether a kernel, on any stream, has failed and no wait has reported it yet. */
typedef void (*ptx2spv_callback)(void *user, ptx2spv_failure failure);

/* Calls the function once, after the stream's earlier work and before its later work, even if the device is lost. It
 * may run on any thread, and must not use the device. Other streams' kernels do not hold it up, but it may hold up
 * other streams. */
PTX2SPV_API ptx2spv_status ptx2spv_stream_call(ptx2spv_stream *stream, ptx2spv_callback function, void *user);

/* A point in a stream. One that was never recorded counts as reached. */
typedef struct ptx2spv_event ptx2spv_event;

PTX2SPV_API ptx2spv_status ptx2spv_event_create(ptx2spv_device *device, ptx2spv_event **event);
PTX2SPV_API void ptx2spv_event_destroy(ptx2spv_event *event);

/* Places the event after all the work that is now queued on the stream. */
PTX2SPV_API ptx2spv_status ptx2spv_event_record(ptx2spv_event *event, ptx2spv_stream *stream);

/* A cheaper form, whose event has no time, and may be reached only after some of the stream's later work. */
PTX2SPV_API ptx2spv_status ptx2spv_event_mark(ptx2spv_event *event, ptx2spv_stream *stream);

/* Makes the stream's later work wait for the point where the event was last recorded, like cudaStreamWaitEvent(). If
 * the event belongs to another device, the call itself waits for it. */
PTX2SPV_API ptx2spv_status ptx2spv_stream_follow(ptx2spv_stream *stream, ptx2spv_event *event);

/* Like ptx2spv_stream_wait() and ptx2spv_stream_query(), but for the work before the event. */
PTX2SPV_API ptx2spv_status ptx2spv_event_wait(ptx2spv_event *event);
PTX2SPV_API ptx2spv_status ptx2spv_event_query(ptx2spv_event *event, int *is_done);

/* Waits for two recorded events of one device, and gives the time from one to the other on the device's clock. */
PTX2SPV_API ptx2spv_status ptx2spv_event_elapsed(ptx2spv_event *start, ptx2spv_event *end, double *seconds);

#ifdef __cplusplus
}
#endif

#endif
