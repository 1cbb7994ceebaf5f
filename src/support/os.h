/* All that the library asks of the operating system. */
#ifndef SUPPORT_OS_H
#define SUPPORT_OS_H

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

#endif
