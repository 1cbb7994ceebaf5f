/* A fatbin is a header followed by entries. Each entry has a header of its own and a payload, which may be compressed
 * with LZ4 or Zstandard. */
#include "container/fatbin.h"

#include <lz4.h>
#include <zstd.h>

/* Each macro gives a field's offset and width in bytes, as arguments for span_number(). */
#define HEADER_SIZE 6, 2
#define ENTRIES_SIZE 8, 8
#define ENTRY_KIND 0, 2
#define ENTRY_HEADER_SIZE 4, 4
#define ENTRY_PADDED_SIZE 8, 8
#define ENTRY_COMPRESSED_SIZE 16, 4
#define ENTRY_ARCHITECTURE 28, 4
#define ENTRY_FLAGS 40, 8
#define ENTRY_EXPANDED_SIZE 56, 8

enum {
    FLAG_LZ4 = 0x2000,
    FLAG_ZSTD = 0x8000,
    MAX_EXPANDED_BYTES = INT32_MAX,
    MAX_LZ4_RATIO = 255,
    MAX_ZSTD_RATIO = 1 << 15 /* A block expands to at most 128 KiB, and takes at least 4 bytes. */
};

uint64_t fatbin_size(span header)
{
    uint64_t entries = span_number(header, ENTRIES_SIZE);
    uint64_t size = span_number(header, HEADER_SIZE) + entries;
    return size < entries || size < FATBIN_HEADER_BYTES ? UINT64_MAX : size;
}

static fatbin_entry next_entry(span *rest)
{
    span header = span_part(*rest, 0, span_number(*rest, ENTRY_HEADER_SIZE));
    fatbin_entry entry = {
        .kind = (fatbin_kind)span_number(header, ENTRY_KIND),
        .architecture = (uint32_t)span_number(header, ENTRY_ARCHITECTURE),
        .flags = span_number(header, ENTRY_FLAGS),
        .payload = span_part(*rest, header.size, span_number(header, ENTRY_PADDED_SIZE)),
    };
    *rest = span_rest(*rest, header.size + entry.payload.size);
    if (entry.flags & (FLAG_LZ4 | FLAG_ZSTD)) {
        entry.payload = span_part(entry.payload, 0, span_number(header, ENTRY_COMPRESSED_SIZE));
        entry.expanded_size = span_number(header, ENTRY_EXPANDED_SIZE);
    }
    return entry;
}

static bool is_better(const fatbin_entry *entry, const fatbin_entry *best, uint32_t architecture)
{
    if (entry->kind != FATBIN_PTX || best->kind != FATBIN_PTX)
        return entry->kind == FATBIN_PTX || best->kind == FATBIN_NOTHING;
    if (best->architecture > architecture)
        return entry->architecture < best->architecture;
    return entry->architecture > best->architecture && entry->architecture <= architecture;
}

fatbin_entry fatbin_choose(span fatbin, uint32_t architecture)
{
    fatbin_entry best = {0};
    for (span rest = span_rest(fatbin, span_number(fatbin, HEADER_SIZE)); rest.size;) {
        fatbin_entry entry = next_entry(&rest);
        if (is_better(&entry, &best, architecture))
            best = entry;
    }
    return best;
}

span fatbin_expand(arena *memory, const fatbin_entry *entry)
{
    span packed = entry->payload;
    if (!(entry->flags & (FLAG_LZ4 | FLAG_ZSTD)))
        return packed;
    bool is_zstd = entry->flags & FLAG_ZSTD;
    if (entry->expanded_size > (uint64_t)packed.size * (is_zstd ? MAX_ZSTD_RATIO : MAX_LZ4_RATIO))
        span_fail(packed, "compressed device code cannot be as large as its header says");
    if (entry->expanded_size > MAX_EXPANDED_BYTES || packed.size > MAX_EXPANDED_BYTES)
        context_fail(packed.context, PTX2SPV_ERROR_UNSUPPORTED, NO_LOCATION, "%s holds a module larger than 2 GiB",
                     packed.file_name);
    char *bytes = arena_resize(memory, NULL, 0, entry->expanded_size + 1);
    size_t size = is_zstd ? ZSTD_decompress(bytes, entry->expanded_size, packed.bytes, packed.size)
                          : (size_t)LZ4_decompress_safe((const char *)packed.bytes, bytes, (int)packed.size,
                                                        (int)entry->expanded_size);
    if (size != entry->expanded_size)
        span_fail(packed, "its device code does not decompress");
    return (span){(const uint8_t *)bytes, size, packed.context, packed.file_name};
}
