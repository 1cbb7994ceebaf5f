/* The library's interface to the operating system: shared libraries, files, clocks and threads. Only process.h, which
 * runs other programs, is separate. A port has to implement these two headers. */
#ifndef SUPPORT_OS_H
#define SUPPORT_OS_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct os_library os_library;
typedef void (*os_function)(void);

extern const char os_vulkan_loader_name[];

/* These return NULL if the library or function cannot be found. */
os_library *os_open_library(const char *name);
os_function os_find_function(os_library *library, const char *name);

bool os_is_library_loaded(const char *name);

/* Describes why this thread's latest os_open_library() failed. The text starts with the name of the file at fault. */
const char *os_library_failure(void);

/* Accepts NULL. */
void os_close_library(os_library *library);

/* Returns an empty string if the variable is not set. */
const char *os_environment(const char *name);

/* Whether the variable holds the name, in a list with commas. */
bool os_environment_lists(const char *variable, const char *name);

/* Hints that all of this memory is about to be written, so that the system can use huge pages and take fewer faults. */
void os_will_fill(void *bytes, size_t size);

typedef struct os_file {
    uint64_t size;
    int64_t changed; /* The modification time, in nanoseconds. */
} os_file;

/* Returns false unless the path names a regular file. */
bool os_describe_file(const char *path, os_file *file);

/* Reads the first `size` bytes of a file. Returns false if it cannot read that many. */
bool os_read_file(const char *path, void *bytes, size_t size);

/* Replaces a file atomically, by writing `temporary` and renaming it. On failure it leaves no temporary file behind. */
bool os_replace_file(const char *path, const char *temporary, const void *bytes, size_t size);
void os_touch_file(const char *path);
void os_remove_file(const char *path);

/* Creates a directory and its parents, accessible only to this user. `path` is modified during the call, and
 * restored. */
void os_create_directories(char *path);

typedef struct os_directory os_directory;

/* os_open_directory() returns NULL if the directory cannot be read, and os_next_name() returns NULL at its end. */
os_directory *os_open_directory(const char *path);
const char *os_next_name(os_directory *directory);
void os_close_directory(os_directory *directory);

/* Reads a monotonic clock. */
uint64_t os_nanoseconds(void);

/* The number of processors that this process may use, which is at least 1. */
unsigned os_processor_count(void);

uint64_t os_memory_bytes(void);

typedef pthread_t os_thread;

/* Returns false if the thread cannot be created. The new thread blocks signals, leaving them to the application's
 * threads. */
bool os_start_thread(os_thread *thread, void *(*body)(void *data), void *data);
void os_join_thread(os_thread thread);

/* A number that differs between any two running threads. */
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
void os_wait_at_most(os_condition *condition, os_mutex *held, uint32_t microseconds);
void os_wake_all(os_condition *condition);

#endif
