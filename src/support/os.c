#include "support/os.h"

#include <dlfcn.h>
#include <stdlib.h>

const char os_vulkan_loader_name[] = "libvulkan.so.1";

os_library *os_open_library(const char *name)
{
    return dlopen(name, RTLD_NOW | RTLD_LOCAL);
}

os_function os_find_function(os_library *library, const char *name)
{
    return (os_function)dlsym(library, name);
}

void os_close_library(os_library *library)
{
    if (library)
        dlclose(library);
}

const char *os_environment(const char *name)
{
    const char *value = getenv(name);
    return value ? value : "";
}
