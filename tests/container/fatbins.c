#include "fatbins.h"

#include <lz4.h>
#include <string.h>
#include <zstd.h>

typedef struct entry_header {
    uint16_t kind, version;
    uint32_t header_size;
    uint64_t padded_size;
    uint32_t compressed_size, unused_a[2], architecture, unused_b[2];
    uint64_t flags, unused_c, expanded_size;
} entry_header;

typedef struct file_header {
    uint32_t magic;
    uint16_t version, header_size;
    uint64_t entries_size;
} file_header;

void add_entry(fatbin *out, uint16_t kind, uint32_t architecture, packing how, const char *text)
{
    size_t start = out->size ? out->size : sizeof(file_header);
    char *payload = (char *)out->bytes + start + sizeof(entry_header);
    size_t room = sizeof out->bytes - start - sizeof(entry_header);
    size_t length = strlen(text) + 1;
    size_t size = length;
    if (how == ZSTD)
        size = ZSTD_compress(payload, room, text, length, 1);
    else if (how == LZ4)
        size = (size_t)LZ4_compress_default(text, payload, (int)length, (int)room);
    else
        memcpy(payload, text, length);
    entry_header entry = {kind,
                          0x101,
                          sizeof entry,
                          (size + 7) / 8 * 8,
                          how ? (uint32_t)size : 0,
                          .architecture = architecture,
                          .flags = how,
                          .expanded_size = how ? length : 0};
    memcpy(out->bytes + start, &entry, sizeof entry);
    out->size = start + sizeof entry + entry.padded_size;
    file_header header = {0xba55ed50, 1, sizeof header, out->size - sizeof header};
    memcpy(out->bytes, &header, sizeof header);
}
