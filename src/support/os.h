/* All that the library asks of the operating system. */
#ifndef SUPPORT_OS_H
#define SUPPORT_OS_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct os_library os_library;
typedef void (*os_function)(void);

extern const char os_vulkan_loader_name[];

/* Both give NULL for one that is not there. */
os_library *os_open_library(const char *name);
os_function os_find_function(os_library *library, const char *name);

/* Accepts NULL. */
void os_close_library(os_library *library);

/* Empty if the variable is not set. */
const char *os_environment(const char *name);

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
