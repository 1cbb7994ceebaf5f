/* Status codes and the context, which every other part of the API builds on. */
#ifndef PTX2SPV_CORE_H
#define PTX2SPV_CORE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#if defined(_WIN32) && defined(PTX2SPV_BUILDING)
#define PTX2SPV_API __declspec(dllexport)
#elif defined(__GNUC__) && !defined(_WIN32)
#define PTX2SPV_API __attribute__((visibility("default")))
#else
#define PTX2SPV_API
#endif

/* The numbers are stable, and later versions may add more. After a failure, ptx2spv_context_error() gives the cause. */
typedef enum ptx2spv_status {
    PTX2SPV_OK = 0,
    PTX2SPV_ERROR_INPUT = 1,       /* The PTX or SPIR-V is wrong, or names no such kernel. */
    PTX2SPV_ERROR_UNSUPPORTED = 2, /* The input is legal, but cannot be translated for this target. */
    PTX2SPV_ERROR_USAGE = 3,       /* An argument of the call is wrong. */
    PTX2SPV_ERROR_NO_DEVICE = 4,
    PTX2SPV_ERROR_MISSING_FEATURE = 5, /* The device lacks something that the kernel needs. */
    PTX2SPV_ERROR_DEVICE = 6,          /* The driver failed, or the device was lost. */
    PTX2SPV_ERROR_KERNEL = 7,          /* The kernel trapped, failed an assertion or made a bad access. */
    PTX2SPV_ERROR_OUT_OF_MEMORY = 8,
    PTX2SPV_ERROR_INTERNAL = 9 /* A bug in ptx2spv. */
} ptx2spv_status;

/* Returns the status as it is spelled above, such as "PTX2SPV_ERROR_INPUT", or "unknown status". It is never NULL. */
PTX2SPV_API const char *ptx2spv_status_name(ptx2spv_status status);

typedef enum ptx2spv_message_kind {
    PTX2SPV_MESSAGE_WARNING = 0,
    PTX2SPV_MESSAGE_REMARK = 1,       /* Names a slow emulation, under PTX2SPV_OPTION_REMARKS. */
    PTX2SPV_MESSAGE_KERNEL_OUTPUT = 2 /* What a kernel's printf wrote. */
} ptx2spv_message_kind;

/* `text` is `size` bytes and a NUL, and lasts until the handler returns. The handler runs on the thread whose call
 * caused the message, and must not use a device. */
typedef void (*ptx2spv_message_handler)(void *user, ptx2spv_message_kind kind, const char *text, size_t size);

/* A context holds the message handler and each thread's latest error, and every other object is made from one. Several
 * threads may use a context and its objects at once, except for calls that change or destroy the object that they are
 * given. A device and its objects do their own locking. Contexts share nothing. */
typedef struct ptx2spv_context ptx2spv_context;

PTX2SPV_API const char *ptx2spv_version(void);

/* Returns NULL when out of memory. */
PTX2SPV_API ptx2spv_context *ptx2spv_context_create(void);

/* Destroy the objects made from the context first. Like every destructor, this accepts NULL. */
PTX2SPV_API void ptx2spv_context_destroy(ptx2spv_context *context);

/* Returns the calling thread's latest failure as "file:line:column: error: cause", followed by the source line and a
 * caret, or as "error: cause" if it has no place in a file. The text ends with a newline, and lasts until that thread's
 * next failure. */
PTX2SPV_API const char *ptx2spv_context_error(const ptx2spv_context *context);

/* Without a handler, messages are dropped: the library never prints. */
PTX2SPV_API void ptx2spv_context_set_message_handler(ptx2spv_context *context, ptx2spv_message_handler handler,
                                                     void *user);

#ifdef __cplusplus
}
#endif

#endif
