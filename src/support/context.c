#include "support/context.h"

#include "support/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    CAUSE_CAPACITY = 2560,
    EXCERPT_WIDTH = 160, /* A longer line is shown as a window around the column. */
    MAX_SOURCES = UINT16_MAX + 1
};

const char *ptx2spv_version(void)
{
    return PTX2SPV_VERSION;
}

ptx2spv_context *ptx2spv_context_create(void)
{
    ptx2spv_context *context = calloc(1, sizeof *context);
    if (!context)
        return NULL;
    context->verifies_passes = getenv("PTX2SPV_VERIFY_PASSES");
    context->prints_passes = getenv("PTX2SPV_PRINT_PASSES");
    context->arena = arena_try_create(context);
    if (!context->arena) {
        free(context);
        return NULL;
    }
    return context;
}

void ptx2spv_context_destroy(ptx2spv_context *context)
{
    if (!context)
        return;
    arena_destroy(context->arena);
    free(context);
}

const char *ptx2spv_context_error(const ptx2spv_context *context)
{
    return context->error;
}

void ptx2spv_context_set_message_handler(ptx2spv_context *context, ptx2spv_message_handler handler, void *user)
{
    context->handler = handler;
    context->handler_user = user;
}

uint16_t context_register_source(ptx2spv_context *context, const source_file *file)
{
    uint32_t slot = 0;
    while (slot < context->source_count && context->sources[slot])
        slot++;
    if (slot == MAX_SOURCES)
        context_fail(context, PTX2SPV_ERROR_USAGE, NO_LOCATION, "a context holds at most %d modules", MAX_SOURCES);
    if (slot == context->source_count) {
        size_t size = slot * sizeof(const source_file *);
        context->sources = arena_resize(context->arena, context->sources, size, size + sizeof(const source_file *));
        context->source_count++;
    }
    context->sources[slot] = file;
    return (uint16_t)slot;
}

void context_forget_source(ptx2spv_context *context, uint16_t file)
{
    context->sources[file] = NULL;
}

static const char *find_line(const source_file *file, uint32_t line)
{
    const char *cursor = file->text;
    const char *end = file->text + file->size;
    for (; line > 1; line--) {
        const char *newline = memchr(cursor, '\n', (size_t)(end - cursor));
        if (!newline)
            return end;
        cursor = newline + 1;
    }
    return cursor;
}

/* Copies the line and draws the caret. Tabs are repeated under the line so that the caret lands at any tab width, and
 * other control characters are blanked so that input cannot drive the terminal. */
static void excerpt(const source_file *file, source_location location, char *line, char *caret)
{
    const char *start = find_line(file, location.line);
    size_t length = strcspn(start, "\r\n");
    size_t column = location.column ? location.column - 1U : 0;
    if (column > length)
        column = length;
    size_t first = column > EXCERPT_WIDTH - EXCERPT_WIDTH / 4 ? column - EXCERPT_WIDTH / 2 : 0;
    for (size_t i = first; i < length && i < first + EXCERPT_WIDTH; i++) {
        bool is_control = (unsigned char)start[i] < ' ' && start[i] != '\t';
        *line++ = (char)(is_control ? ' ' : start[i]);
        if (i < column)
            *caret++ = start[i] == '\t' ? '\t' : ' ';
    }
    *line = '\0';
    *caret = '\0';
}

__attribute__((format(__printf__, 5, 0))) static void render(const ptx2spv_context *context, char *message,
                                                             const char *severity, source_location location,
                                                             const char *format, va_list arguments)
{
    char cause[CAUSE_CAPACITY];
    vsnprintf(cause, sizeof cause, format, arguments);
    const source_file *file =
        location.line && location.file < context->source_count ? context->sources[location.file] : NULL;
    if (!file) {
        snprintf(message, MESSAGE_CAPACITY, "%s: %s\n", severity, cause);
        return;
    }
    char line[EXCERPT_WIDTH + 1];
    char caret[EXCERPT_WIDTH + 1];
    excerpt(file, location, line, caret);
    snprintf(message, MESSAGE_CAPACITY, "%.1024s:%u:%u: %s: %s\n%s\n%s^\n", file->name, location.line, location.column,
             severity, cause, line, caret);
}

ptx2spv_status context_guard(ptx2spv_context *context, void (*body)(void *data), void *data)
{
    jmp_buf escape;
    jmp_buf *outer = context->escape;
    context->escape = &escape;
    if (setjmp(escape)) {
        context->escape = outer;
        return context->status;
    }
    body(data);
    context->escape = outer;
    return PTX2SPV_OK;
}

void context_rethrow(ptx2spv_context *context)
{
    longjmp(*context->escape, 1);
}

void context_fail(ptx2spv_context *context, ptx2spv_status status, source_location location, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    render(context, context->error, status == PTX2SPV_ERROR_INTERNAL ? "error: internal fault" : "error", location,
           format, arguments);
    va_end(arguments);
    context->status = status;
    context_rethrow(context);
}

ptx2spv_status context_error(ptx2spv_context *context, ptx2spv_status status, source_location location,
                             const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    render(context, context->error, "error", location, format, arguments);
    va_end(arguments);
    context->status = status;
    return status;
}

void context_message(ptx2spv_context *context, ptx2spv_message_kind kind, source_location location, const char *format,
                     ...)
{
    if (!context->handler)
        return;
    char message[MESSAGE_CAPACITY];
    va_list arguments;
    va_start(arguments, format);
    render(context, message, kind == PTX2SPV_MESSAGE_REMARK ? "remark" : "warning", location, format, arguments);
    va_end(arguments);
    context->handler(context->handler_user, kind, message, strlen(message));
}
