/* The Windows implementation of the part of os.h that the translator uses. The rest, which only the runtime needs, is
 * not implemented. */
#include <stdlib.h>
#include <windows.h>

#include "support/os.h"
#include "support/process.h"

os_library *os_open_library(const char *name)
{
    return (os_library *)LoadLibraryA(name);
}

void os_will_fill(void *bytes, size_t size)
{
    (void)bytes, (void)size;
}

const char *os_library_failure(void)
{
    return GetLastError() == ERROR_MOD_NOT_FOUND ? "it, or a library that it needs, was not found"
                                                 : "Windows refused it";
}

os_function os_find_function(os_library *library, const char *name)
{
    return (os_function)GetProcAddress((HMODULE)library, name);
}

const char *os_environment(const char *name)
{
    const char *value = getenv(name);
    return value ? value : "";
}

unsigned os_processor_count(void)
{
    SYSTEM_INFO system;
    GetSystemInfo(&system);
    return system.dwNumberOfProcessors;
}

bool os_start_thread(os_thread *thread, void *(*body)(void *data), void *data)
{
    return !pthread_create(thread, NULL, body, data);
}

/* Running programs is not implemented. So on Windows HIP source can be emitted, but not compiled by running clang. */
process_result process_run(const char *const *arguments, const text *input, text *output, text *errors)
{
    (void)arguments;
    (void)input;
    (void)output;
    (void)errors;
    return PROCESS_NOT_STARTED;
}
