/* The part of os.h that is the same on POSIX and with MinGW. */
#define _POSIX_C_SOURCE 200809L
#include "support/os.h"

#include <string.h>

void os_join_thread(os_thread thread)
{
    pthread_join(thread, NULL);
}

uintptr_t os_thread_id(void)
{
    return (uintptr_t)pthread_self();
}

void os_create_mutex(os_mutex *mutex)
{
    pthread_mutex_init(mutex, NULL);
}

void os_destroy_mutex(os_mutex *mutex)
{
    pthread_mutex_destroy(mutex);
}

void os_lock(os_mutex *mutex)
{
    pthread_mutex_lock(mutex);
}

bool os_try_lock(os_mutex *mutex)
{
    return pthread_mutex_trylock(mutex) == 0;
}

void os_unlock(os_mutex *mutex)
{
    pthread_mutex_unlock(mutex);
}

void os_create_condition(os_condition *condition)
{
    pthread_cond_init(condition, NULL);
}

void os_destroy_condition(os_condition *condition)
{
    pthread_cond_destroy(condition);
}

void os_wait(os_condition *condition, os_mutex *held)
{
    pthread_cond_wait(condition, held);
}

void os_wake_all(os_condition *condition)
{
    pthread_cond_broadcast(condition);
}

bool os_environment_lists(const char *variable, const char *name)
{
    for (const char *list = os_environment(variable); *list; list += *list == ',') {
        size_t length = strcspn(list, ",");
        if (length == strlen(name) && strncmp(list, name, length) == 0)
            return true;
        list += length;
    }
    return false;
}
