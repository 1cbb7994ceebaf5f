/* Errors and messages. A failure unwinds, by longjmp, to the nearest context_guard(). That leaks nothing because all
 * memory lives in arenas, and whoever calls the guard owns their root. Code that holds any other resource must not
 * fail while it does, or must set a guard of its own. */
#ifndef SUPPORT_CONTEXT_H
#define SUPPORT_CONTEXT_H

#include <ptx2spv/core.h>
#include <setjmp.h>
#include <stdbool.h>
#include <stdnoreturn.h>

#define PRINTF_LIKE(format_index) __attribute__((format(__printf__, format_index, (format_index) + 1)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

enum {
    MESSAGE_CAPACITY = 4096
};

typedef struct source_file {
    const char *name;
    const char *text; /* Followed by a NUL. */
    size_t size;
} source_file;

/* Lines and columns count from 1. Line 0 is no place at all. */
typedef struct source_location {
    uint32_t line;
    uint16_t column;
    uint16_t file; /* From context_register_source(). */
} source_location;

#define NO_LOCATION ((source_location){0})

struct ptx2spv_context {
    jmp_buf *escape;
    ptx2spv_status status;
    char error[MESSAGE_CAPACITY];
    ptx2spv_message_handler handler;
    void *handler_user;
    bool verifies_passes; /* PTX2SPV_VERIFY_PASSES is in the environment, as it is for every test. */
    bool prints_passes;   /* PTX2SPV_PRINT_PASSES is. */
    struct arena *arena;  /* Lasts as long as the context. */
    const source_file **sources;
    uint32_t source_count;
    const struct ptx_opcode_index *opcodes;
    struct ptx_program *builtins; /* Read when a kernel first needs one. */
};

/* Runs `body`, and returns the status of the failure that ended it, if any. Guards nest. */
ptx2spv_status context_guard(ptx2spv_context *context, void (*body)(void *data), void *data);

noreturn void context_fail(ptx2spv_context *context, ptx2spv_status status, source_location location,
                           const char *format, ...) PRINTF_LIKE(4);

/* Passes the failure that an inner guard caught on to the next one. */
noreturn void context_rethrow(ptx2spv_context *context);

/* Records a failure without unwinding, and returns `status`. */
ptx2spv_status context_error(ptx2spv_context *context, ptx2spv_status status, source_location location,
                             const char *format, ...) PRINTF_LIKE(4);

/* Sends a warning or a remark to the message handler. */
void context_message(ptx2spv_context *context, ptx2spv_message_kind kind, source_location location, const char *format,
                     ...) PRINTF_LIKE(4);

/* Lets locations name a file, which must last until it is forgotten. */
uint16_t context_register_source(ptx2spv_context *context, const source_file *file);
void context_forget_source(ptx2spv_context *context, uint16_t file);

#endif
