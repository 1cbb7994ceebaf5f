/* An arena is a list of chunks from malloc(). Small requests are carved out of a shared chunk by bumping a pointer. */
#include "support/arena.h"

#include "support/os.h"

#include <stdlib.h>
#include <string.h>

enum {
    ALIGNMENT = 8,
    SHARED_CHUNK_BYTES = 32 * 1024
};

/* A request above this size gets a chunk of its own, which realloc() can grow. Under AddressSanitizer every request
 * does, so that overruns are caught. */
#ifdef PTX2SPV_SANITIZE
#define MAX_SHARED_REQUEST ((size_t)0)
#else
#define MAX_SHARED_REQUEST ((size_t)SHARED_CHUNK_BYTES / 8)
#endif

typedef struct chunk {
    struct chunk *next;
    struct chunk **link; /* The pointer to this chunk, which must be updated if realloc() moves it. */
} chunk;

struct arena {
    ptx2spv_context *context;
    chunk *chunks;
    char *unused;
    size_t unused_size;
    arena *parent;
    arena *first_child;
    arena *next_sibling;
    arena **link; /* The pointer to this arena, in its parent or its previous sibling. */
};

static noreturn void out_of_memory(ptx2spv_context *context)
{
    context_fail(context, PTX2SPV_ERROR_OUT_OF_MEMORY, NO_LOCATION, "out of memory");
}

arena *arena_try_create(ptx2spv_context *context)
{
    arena *memory = calloc(1, sizeof *memory);
    if (memory)
        memory->context = context;
    return memory;
}

arena *arena_create(ptx2spv_context *context)
{
    arena *memory = arena_try_create(context);
    if (!memory)
        out_of_memory(context);
    return memory;
}

static void leave_parent(arena *memory)
{
    if (!memory->parent)
        return;
    *memory->link = memory->next_sibling;
    if (memory->next_sibling)
        memory->next_sibling->link = memory->link;
}

void arena_move(arena *memory, arena *parent)
{
    leave_parent(memory);
    memory->parent = parent;
    memory->next_sibling = parent->first_child;
    memory->link = &parent->first_child;
    if (parent->first_child)
        parent->first_child->link = &memory->next_sibling;
    parent->first_child = memory;
}

arena *arena_create_child(arena *parent)
{
    arena *child = arena_create(parent->context);
    arena_move(child, parent);
    return child;
}

static void destroy_leaf(arena *memory)
{
    leave_parent(memory);
    for (chunk *next = memory->chunks; next;) {
        chunk *current = next;
        next = current->next;
        free(current);
    }
    free(memory);
}

void arena_destroy(arena *memory)
{
    for (arena *current = memory; current;) {
        while (current->first_child)
            current = current->first_child;
        arena *next = current == memory ? NULL : current->parent;
        destroy_leaf(current);
        current = next;
    }
}

ptx2spv_context *arena_context(const arena *memory)
{
    return memory->context;
}

static void *link_chunk(arena *memory, chunk *added)
{
    if (!added)
        out_of_memory(memory->context);
    *added->link = added;
    if (added->next)
        added->next->link = &added->next;
    return added + 1;
}

static void *add_chunk(arena *memory, size_t size, bool zeroed)
{
    if (size > SIZE_MAX / 2)
        out_of_memory(memory->context);
    chunk *added = zeroed ? calloc(1, sizeof(chunk) + size) : malloc(sizeof(chunk) + size);
    if (added)
        *added = (chunk){memory->chunks, &memory->chunks};
    return link_chunk(memory, added);
}

static void *take(arena *memory, size_t size)
{
    if (size > MAX_SHARED_REQUEST)
        return add_chunk(memory, size, false);
    size = (size + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    if (size > memory->unused_size || !memory->unused) {
        memory->unused = add_chunk(memory, SHARED_CHUNK_BYTES, false);
        memory->unused_size = SHARED_CHUNK_BYTES;
    }
    void *taken = memory->unused;
    memory->unused += size;
    memory->unused_size -= size;
    return taken;
}

void *arena_allocate(arena *memory, size_t count, size_t size)
{
    size_t total;
    if (__builtin_mul_overflow(count, size, &total))
        out_of_memory(memory->context);
    if (total > MAX_SHARED_REQUEST)
        return add_chunk(memory, total, true);
    return memset(take(memory, total), 0, total);
}

void *arena_resize(arena *memory, void *old, size_t old_size, size_t new_size)
{
    if (old && old_size > MAX_SHARED_REQUEST && new_size > MAX_SHARED_REQUEST && new_size <= SIZE_MAX / 2)
        return link_chunk(memory, realloc((chunk *)old - 1, sizeof(chunk) + new_size));
    void *resized = take(memory, new_size);
    if (old)
        memcpy(resized, old, old_size < new_size ? old_size : new_size);
    return resized;
}

void *arena_copy(arena *memory, const void *bytes, size_t size)
{
    void *copy = take(memory, size);
    return size ? memcpy(copy, bytes, size) : copy;
}

char *arena_string(arena *memory, const char *text, size_t length)
{
    char *copy = take(memory, length + 1);
    if (length > MAX_SHARED_REQUEST)
        os_will_fill(copy, length);
    if (length)
        memcpy(copy, text, length);
    copy[length] = '\0';
    return copy;
}
