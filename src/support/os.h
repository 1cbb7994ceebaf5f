/* All that the library asks of the operating system. */
#ifndef SUPPORT_OS_H
#define SUPPORT_OS_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct os_library os_library;
typedef void (*os_function)(void);

extern const char os_vulkan_loader_name[];

/* Both give NULL for one that is not there. */
os_library *os_open_library(const char *name);
os_function os_find_function(os_library *library, const char *name);

bool os_is_library_loaded(const char *name);

/* Why this thread's latest os_open_library() failed. It starts with the name of the file that is at fault. */
const char *os_library_failure(void);

/* Accepts NULL. */
void os_close_library(os_library *library);

/* Empty if the variable is not set. */
const char *os_environment(const char *name);

/* A hint that memory is about to be written whole, which spares a fault for each of its pages. */
void os_will_fill(void *bytes, size_t size);

typedef struct os_file {
    uint64_t size;
    int64_t changed; /* In nanoseconds. */
} os_file;

/* False unless it is a plain file. */
bool os_describe_file(const char *path, os_file *file);

/* False unless it has at least `size` bytes. */
bool os_read_file(const char *path, void *bytes, size_t size);

/* Writes a new file at `temporary` and renames it, or leaves nothing. */
bool os_replace_file(const char *path, const char *temporary, const void *bytes, size_t size);
void os_touch_file(const char *path);
void os_remove_file(const char *path);

/* With its parents, for this user alone. It changes the path meanwhile. */
void os_create_directories(char *path);

typedef struct os_directory os_directory;

/* NULL if it cannot be read, and at the end. */
os_directory *os_open_directory(const char *path);
const char *os_next_name(os_directory *directory);
void os_close_directory(os_directory *directory);

/* On a clock that never goes back. */
uint64_t os_nanoseconds(void);

/* Those that this process may use, and at least 1. */
unsigned os_processor_count(void);

uint64_t os_memory_bytes(void);

typedef pthread_t os_thread;

/* False if the system refuses. The thread takes none of the process's signals. */
bool os_start_thread(os_thread *thread, void *(*body)(void *data), void *data);
void os_join_thread(os_thread thread);

/* No two running threads have the same. */
uintptr_t os_thread_id(void);
void os_sleep(uint32_t microseconds);

typedef pthread_mutex_t os_mutex;
typedef pthread_cond_t os_condition;

void os_create_mutex(os_mutex *mutex);
void os_destroy_mutex(os_mutex *mutex);
void os_lock(os_mutex *mutex);
bool os_try_lock(os_mutex *mutex);
void os_unlock(os_mutex *mutex);

void os_create_condition(os_condition *condition);
void os_destroy_condition(os_condition *condition);
void os_wait(os_condition *condition, os_mutex *held);
void os_wake_all(os_condition *condition);

#endif
