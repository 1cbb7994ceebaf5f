#include "addresses.h"

#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

enum {
    GAP_BYTES = DEVICE_PAGE_BYTES
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static uint64_t end_of(const region *range)
{
    return range->address + range->size;
}

/* The index of the first region that ends after the address. */
static size_t search(const region_list *list, uint64_t address)
{
    size_t low = 0;
    for (size_t high = list->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (end_of(&list->items[middle]) > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static const region *first_overlap(const region_list *list, uint64_t address, uint64_t size)
{
    size_t index = search(list, address);
    return index < list->count && list->items[index].address <= address + (size - 1) ? &list->items[index] : NULL;
}

static void insert(region_list *list, region added)
{
    size_t index = search(list, added.address);
    list->items = grow(list->items, list->count, sizeof added);
    memmove(&list->items[index + 1], &list->items[index], (list->count++ - index) * sizeof added);
    list->items[index] = added;
}

/* What lies outside the range stays, so a region may become two. */
static void cut(region_list *list, uint64_t address, uint64_t size)
{
    if (!first_overlap(list, address, size))
        return;
    uint64_t end = address + size;
    size_t first = search(list, address);
    size_t last = first;
    while (last + 1 < list->count && list->items[last + 1].address < end)
        last++;
    region head = list->items[first];
    region tail = list->items[last];
    memmove(&list->items[first], &list->items[last + 1], (list->count - last - 1) * sizeof head);
    list->count -= last + 1 - first;
    if (head.address < address)
        insert(list, (region){head.address, address - head.address, head.host, head.owner});
    if (end_of(&tail) > end)
        insert(list, (region){end, end_of(&tail) - end, tail.host + (end - tail.address), tail.owner});
}

static uint64_t find_room(const region_list *reserved, address_range *range, uint64_t size)
{
    for (unsigned wraps = 0; wraps < 2;) {
        uint64_t address = range->start + GAP_BYTES + range->next;
        const region *taken = first_overlap(reserved, address, size + GAP_BYTES);
        if (range->next + size + 2 * GAP_BYTES > range->size) {
            range->next = 0;
            wraps++;
        } else if (taken) {
            range->next = align_up(end_of(taken), GAP_BYTES) - range->start;
        } else {
            range->next += align_up(size + GAP_BYTES, GAP_BYTES);
            return address;
        }
    }
    give_up("the device's addresses are used up");
}

uint64_t reserve_next(address_map *map, address_range *range, uint64_t size, void *owner)
{
    pthread_mutex_lock(&lock);
    uint64_t address = find_room(&map->reserved, range, size);
    insert(&map->reserved, (region){address, size, NULL, owner});
    pthread_mutex_unlock(&lock);
    return address;
}

uint64_t reserve_from_top(address_map *map, uint64_t size, uint64_t alignment, void *owner)
{
    pthread_mutex_lock(&lock);
    uint64_t address = ((ADDRESSES_END & ~map->residency_bit) - size) & -alignment;
    for (const region *taken; (taken = first_overlap(&map->reserved, address, size));)
        address = (taken->address - size) & -alignment;
    if (address < FAR_WINDOW_START)
        give_up("the device's addresses are used up");
    insert(&map->reserved, (region){address, size, NULL, owner});
    pthread_mutex_unlock(&lock);
    return address;
}

bool reserve_at(address_map *map, uint64_t address, uint64_t size, void *owner)
{
    pthread_mutex_lock(&lock);
    bool is_free = !first_overlap(&map->reserved, address, size);
    if (is_free)
        insert(&map->reserved, (region){address, size, NULL, owner});
    pthread_mutex_unlock(&lock);
    return is_free;
}

static void unmap(address_map *map, uint64_t address, uint64_t size)
{
    const region_list *mapped = &map->mapped;
    for (size_t i = search(mapped, address); map->watcher && i < mapped->count; i++) {
        uint64_t start = max_u64(address, mapped->items[i].address);
        if (start >= address + size)
            break;
        map->watcher(map, (region){start, min_u64(address + size, end_of(&mapped->items[i])) - start});
    }
    cut(&map->mapped, address, size);
}

void release_addresses(address_map *map, uint64_t address)
{
    region range = find_reservation(map, address);
    if (!range.size)
        give_up("memory is freed that does not exist");
    pthread_mutex_lock(&lock);
    unmap(map, range.address, range.size);
    cut(&map->reserved, range.address, range.size);
    pthread_mutex_unlock(&lock);
}

void map_addresses(address_map *map, region mapping)
{
    pthread_mutex_lock(&lock);
    unmap(map, mapping.address, mapping.size);
    if (mapping.host)
        insert(&map->mapped, mapping);
    if (mapping.host && map->watcher)
        map->watcher(map, mapping);
    pthread_mutex_unlock(&lock);
}

static region find(const region_list *list, uint64_t address)
{
    pthread_mutex_lock(&lock);
    const region *found = first_overlap(list, address, 1);
    region copy = found ? *found : (region){0};
    pthread_mutex_unlock(&lock);
    return copy;
}

region find_mapping(const address_map *map, uint64_t address)
{
    return find(&map->mapped, address);
}

region find_mapping_or_alias(const address_map *map, uint64_t address)
{
    region found = find_mapping(map, address);
    if (found.size || address & map->residency_bit)
        return found;
    found = find_mapping(map, address | map->residency_bit);
    found.address &= ~map->residency_bit;
    return found;
}

region find_reservation(const address_map *map, uint64_t address)
{
    return find(&map->reserved, address);
}

region next_mapping_of(const address_map *map, const void *owner, uint64_t address)
{
    region found = {0};
    pthread_mutex_lock(&lock);
    for (size_t i = search(&map->mapped, address); !found.size && i < map->mapped.count; i++) {
        if (map->mapped.items[i].owner == owner && map->mapped.items[i].address >= address)
            found = map->mapped.items[i];
    }
    pthread_mutex_unlock(&lock);
    return found;
}

const char *explain_address(const address_map *map, uint64_t address)
{
    if (address < -NEAR_WINDOW_START)
        return ", but among the host's addresses";
    return map && find_reservation(map, address).owner ? ", but in an unbound part of a sparse buffer" : "";
}

uint8_t *allocate_pages(uint64_t size)
{
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return pages == MAP_FAILED ? NULL : pages;
}
