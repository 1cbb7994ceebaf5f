/* Arenas: memory that is freed all at once. Arenas form trees, and destroying one destroys its children, so a pass can
 * create a scratch child and then fail without leaking it. Running out of memory unwinds like any other failure (see
 * context.h), so only arena_try_create() ever returns NULL. */
#ifndef SUPPORT_ARENA_H
#define SUPPORT_ARENA_H

#include "support/context.h"

typedef struct arena arena;

arena *arena_create(ptx2spv_context *context);
arena *arena_try_create(ptx2spv_context *context);
arena *arena_create_child(arena *parent);
void arena_destroy(arena *memory);

/* Gives an arena another parent. */
void arena_move(arena *memory, arena *parent);

ptx2spv_context *arena_context(const arena *memory);

/* Allocates `count` items of `size` bytes, zeroed and aligned to 8 bytes. */
void *arena_allocate(arena *memory, size_t count, size_t size);

/* Like realloc(). `old` must be NULL, or a block of `old_size` bytes from this arena. The added bytes are not
 * zeroed. */
void *arena_resize(arena *memory, void *old, size_t old_size, size_t new_size);

void *arena_copy(arena *memory, const void *bytes, size_t size);

/* Copies `length` bytes and appends a NUL. */
char *arena_string(arena *memory, const char *text, size_t length);

#define arena_new(memory, type) ((type *)arena_allocate(memory, 1, sizeof(type)))
#define arena_new_array(memory, type, count) ((type *)arena_allocate(memory, count, sizeof(type)))

#endif
