/* What the files of the test-only libamdhip64 share. */
#ifndef HIP_MOCK_HIP_H
#define HIP_MOCK_HIP_H

#include "engine.h"

#define FUNCTION(name, ...) __attribute__((visibility("default"))) int hip##name(__VA_ARGS__);
HIP_FUNCTIONS(FUNCTION)
HIP_VIRTUAL_FUNCTIONS(FUNCTION)
__attribute__((visibility("default"))) hip_error_string hipGetErrorString;

enum {
    MAX_OBJECTS = 1 << 14
};

typedef enum object_kind {
    UNUSED,
    DEVICE_MEMORY,
    HOST_MEMORY,
    REGISTERED_MEMORY,
    MAPPING, /* The last kind that a copy can reach. */
    RESERVATION,
    PHYSICAL,
    STREAM,
    EVENT,
    MODULE,
    KERNEL
} object_kind;

/* Every handle that the library returns, and every allocation, is one of `objects`, so that a stale one is caught. */
typedef struct object {
    object_kind kind;
    int device;
    char *address; /* The device address, for memory. */
    size_t size;
    void *own;            /* The host's pointer to memory, or the engine's handle. */
    struct object *owner; /* A kernel's module, or a mapping's physical memory. */
    double milliseconds;  /* When an event was recorded or a mapping made accessible, or 0. */
} object;

extern object objects[MAX_OBJECTS];
extern object *objects_end;
extern _Thread_local int current_device;

/* Each HIP function starts with ENTER. That holds the library's one lock until the function returns, and refuses the
 * call unless hipInit() has found a device. */
bool enter(void);
void leave(const bool *held);

#define ENTER                                                  \
    __attribute__((cleanup(leave))) bool is_started = enter(); \
    REQUIRE(is_started)

#define REQUIRE(condition)                                       \
    do {                                                         \
        if (!(condition))                                        \
            return refuse("the mock requires that " #condition); \
    } while (0)

/* Returns HIP's success if `cause` is NULL. Otherwise returns an error, and keeps the cause for hipGetErrorString(). */
int refuse(const char *cause);
object *create(object created);
int destroy(void *handle, object_kind kind);

/* Whether the handle is of that kind, and the current device's. */
bool is(const void *handle, object_kind kind);
bool is_stream(hip_stream stream);

double milliseconds_now(void);
size_t free_device_bytes(void);

#endif
