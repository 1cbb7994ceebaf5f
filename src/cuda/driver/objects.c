/* The table of live objects. */
#define _GNU_SOURCE
#include "cuda/driver/driver.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static void *table;
static uint64_t last_id;

static void *must_exist(void *memory)
{
    if (!memory) {
        ptx2spv_cuda_say("error: out of memory");
        abort();
    }
    return memory;
}

void *ptx2spv_cuda_new(size_t count, size_t size)
{
    return must_exist(calloc(count ? count : 1, size));
}

void *ptx2spv_cuda_resize(void *old, size_t count, size_t size)
{
    return must_exist(reallocarray(old, count ? count : 1, size));
}

void lock_objects(void)
{
    pthread_mutex_lock(&lock);
}

void unlock_objects(void)
{
    pthread_mutex_unlock(&lock);
}

CUresult unlock_and_give(CUresult result)
{
    unlock_objects();
    return result;
}

static int compare_objects(const void *left, const void *right)
{
    const object *a = left;
    const object *b = right;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    if (a->device != b->device)
        return address_of(a->device) < address_of(b->device) ? -1 : 1;
    return (int)a->kind - (int)b->kind;
}

static void *register_object(object *self, object model)
{
    *self = model;
    lock_objects();
    self->id = ++last_id;
    must_exist(tsearch(self, &table, compare_objects));
    if (self->context)
        LIST_INSERT_HEAD(&self->context->objects, self, in_context);
    unlock_objects();
    return self;
}

void *create_object(size_t size, object_kind kind, CUcontext context, void (*release)(void *self))
{
    object *self = ptx2spv_cuda_new(1, size);
    return register_object(self, (object){kind, address_of(self), .context = context, .release = release});
}

void *create_keyed_object(size_t size, object_kind kind, CUcontext context, void (*release)(void *self), uint64_t key)
{
    return register_object(ptx2spv_cuda_new(1, size),
                           (object){kind, key, context->device, .context = context, .release = release});
}

void *create_unowned_object(size_t size, object_kind kind, uint64_t key)
{
    return register_object(ptx2spv_cuda_new(1, size), (object){kind, key});
}

void disown_object(void *self)
{
    object *base = self;
    lock_objects();
    LIST_REMOVE(base, in_context);
    base->context = NULL;
    unlock_objects();
}

CUresult destroy_object(void *self)
{
    object *base = self;
    lock_objects();
    tdelete(base, &table, compare_objects);
    if (base->context)
        LIST_REMOVE(base, in_context);
    unlock_objects();
    if (base->release)
        base->release(self);
    free(self);
    return CUDA_SUCCESS;
}

void *find_keyed_object(object_kind kind, const cuda_device *device, uint64_t key)
{
    object wanted = {kind, key, device};
    lock_objects();
    void **slot = tfind(&wanted, &table, compare_objects);
    void *found = slot ? *slot : NULL;
    unlock_objects();
    return found;
}

bool is_live(const void *handle, object_kind kind)
{
    return find_keyed_object(kind, NULL, address_of(handle));
}
