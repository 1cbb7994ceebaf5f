/* Growable arrays in an arena. A zeroed array is empty. Growing an array moves its items, and a given array must always
 * be grown in the same arena. The macros evaluate `array` more than once. */
#ifndef SUPPORT_ARRAY_H
#define SUPPORT_ARRAY_H

#include "support/arena.h"

#define ARRAY(type)        \
    struct {               \
        type *items;       \
        uint32_t count;    \
        uint32_t capacity; \
    }

typedef ARRAY(uint32_t) u32_array;

void *array_grow(arena *memory, void *items, uint32_t *capacity, size_t needed, size_t item_size);

#define array_reserve(memory, array, needed)                                                      \
    ((size_t)(needed) > (array)->capacity                                                         \
         ? (void)((array)->items = array_grow(memory, (array)->items, &(array)->capacity, needed, \
                                              sizeof(__typeof__(*(array)->items))))               \
         : (void)0)

/* The new item is evaluated before the array grows, so its expression may read the same array, or push to it. */
#define array_push(memory, array, ...)                            \
    do {                                                          \
        __typeof__(*(array)->items) pushed_item = (__VA_ARGS__);  \
        array_reserve(memory, array, (size_t)(array)->count + 1); \
        (array)->items[(array)->count++] = pushed_item;           \
    } while (0)

#define array_pop(array) ((array)->items[--(array)->count])
#define array_last(array) ((array)->items[(array)->count - 1])

/* `item` points at each item in turn. The array must not grow during the loop. */
#define array_for_each(array, item)                                                                              \
    for (__typeof__(*(array)->items) *item = (array)->items; (item) && (item) < (array)->items + (array)->count; \
         (item)++)

#endif
