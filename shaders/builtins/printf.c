/* CUDA's vprintf(), to which device code's printf() compiles. It only copies the format string and the arguments into
 * the log that abi/services.h describes. The host formats them later. */
#include "kernel_services.h"

typedef struct record {
    GLOBAL uint8_t *bytes;
    uint32_t room; /* 0 while the record is being measured. */
    uint32_t size;
} record;

static inline void put(record *out, uint8_t byte)
{
    if (out->size < out->room)
        out->bytes[out->size] = byte;
    out->size++;
}

/* Copies `limit` bytes, or a string of at most that many. A string with a precision need not end in a NUL, so nothing
 * past the limit is read. */
static inline void put_argument(record *out, const uint8_t *from, uint32_t limit, bool is_string)
{
    if (is_string)
        put(out, from != NULL);
    KEEP_ROLLED
    for (uint32_t i = 0; from; i++) {
        uint8_t byte = i < limit ? from[i] : 0;
        put(out, byte);
        if (is_string ? !byte : i + 1 == limit)
            break;
    }
}

/* Copies the format and its arguments, and returns the number of arguments. In CUDA's argument buffer each is aligned
 * to its size. */
static inline int put_call(record *out, const uint8_t *format, const uint8_t *arguments, uint32_t offset_mask)
{
    format_scanner scanner = {0};
    uint32_t offset = 0;
    int count = 0;
    uint8_t character;
    KEEP_ROLLED
    do {
        character = *format++;
        put(out, character);
        format_argument kind = format_scan(&scanner, character);
        if (kind == FORMAT_NOTHING)
            continue;
        uint32_t size = kind == FORMAT_WORD ? sizeof(uint32_t) : sizeof(uint64_t);
        offset = (offset + size - 1) & -size;
        const uint8_t *from = arguments + (offset & offset_mask);
        offset += size;
        count++;
        if (character == '*' && scanner.has_precision)
            scanner.precision = *(const uint32_t *)from;
        if (kind == FORMAT_STRING) {
            from = *(const uint8_t *const *)from;
            bool is_cut = scanner.has_precision && scanner.precision < PRINTF_MAX_RECORD_BYTES;
            size = is_cut ? scanner.precision : PRINTF_MAX_RECORD_BYTES;
        }
        put_argument(out, from, size, kind == FORMAT_STRING);
    } while (character);
    return count;
}

/* Reserves room in the log for the measured record. Checking `used` before adding to it keeps it from wrapping around,
 * however many calls are dropped. */
static inline bool reserve(record *out)
{
    GLOBAL printf_log *log = (GLOBAL printf_log *)services()->log;
    uint32_t capacity = log->capacity;
    uint32_t size = sizeof(uint32_t) + ((out->size + 3) & ~UINT32_C(3));
    uint32_t start = UINT32_MAX;
    if (size <= PRINTF_MAX_RECORD_BYTES && peek(&log->used) <= capacity)
        start = __sync_fetch_and_add(&log->used, size);
    bool fits = start <= capacity && size <= capacity - start;
    GLOBAL uint32_t *header = (GLOBAL uint32_t *)((GLOBAL uint8_t *)(log + 1) + start);
    if (start <= capacity)
        *header = fits ? size : 0;
    if (!fits)
        __sync_fetch_and_add(&log->dropped, 1);
    *out = (record){(GLOBAL uint8_t *)(header + 1), out->size, 0};
    return fits;
}

/* The loop runs twice: once to measure the record, and once to write it. */
int vprintf(const char *format, const void *arguments)
{
    if (!format)
        return -1;
    const uint8_t *values = arguments ? arguments : (const void *)(const GLOBAL void *)&services()->zero;
    record out = {0};
    int count;
    KEEP_ROLLED
    do {
        count = put_call(&out, (const uint8_t *)format, values, arguments ? UINT32_MAX : 0);
    } while (!out.room && reserve(&out));
    return count;
}
