/* The POSIX implementation of os.h, apart from the part in os_common.c. */
#define _GNU_SOURCE
#include "support/os.h"

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

const char os_vulkan_loader_name[] = "libvulkan.so.1";

os_library *os_open_library(const char *name)
{
    return dlopen(name, RTLD_NOW | RTLD_LOCAL);
}

bool os_is_library_loaded(const char *name)
{
    os_library *library = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
    bool is_loaded = library;
    os_close_library(library);
    return is_loaded;
}

os_function os_find_function(os_library *library, const char *name)
{
    return (os_function)dlsym(library, name);
}

const char *os_library_failure(void)
{
    const char *cause = dlerror();
    return cause ? cause : "";
}

void os_close_library(os_library *library)
{
    if (library)
        dlclose(library);
}

const char *os_environment(const char *name)
{
    const char *value = secure_getenv(name);
    return value ? value : "";
}

void os_will_fill(void *bytes, size_t size)
{
#ifdef MADV_HUGEPAGE
    const size_t huge_page = (size_t)2 << 20;
    size_t lead = -(uintptr_t)bytes % huge_page;
    if (size >= lead + huge_page)
        madvise((char *)bytes + lead, (size - lead) / huge_page * huge_page, MADV_HUGEPAGE);
#else
    (void)bytes, (void)size;
#endif
}

bool os_describe_file(const char *path, os_file *file)
{
    struct stat facts;
    if (lstat(path, &facts) != 0 || !S_ISREG(facts.st_mode))
        return false;
    *file = (os_file){(uint64_t)facts.st_size, facts.st_mtim.tv_sec * INT64_C(1000000000) + facts.st_mtim.tv_nsec};
    return true;
}

bool os_read_file(const char *path, void *bytes, size_t size)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return false;
    bool is_whole = fread(bytes, 1, size, file) == size;
    fclose(file);
    return is_whole;
}

bool os_replace_file(const char *path, const char *temporary, const void *bytes, size_t size)
{
    FILE *file = fopen(temporary, "wbxe");
    if (!file)
        return false;
    bool is_whole = fwrite(bytes, 1, size, file) == size;
    if (fclose(file) == 0 && is_whole && rename(temporary, path) == 0)
        return true;
    os_remove_file(temporary);
    return false;
}

void os_touch_file(const char *path)
{
    utimensat(AT_FDCWD, path, NULL, 0);
}

void os_remove_file(const char *path)
{
    unlink(path);
}

void os_create_directories(char *path)
{
    for (char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
    mkdir(path, S_IRWXU);
}

os_directory *os_open_directory(const char *path)
{
    return (os_directory *)opendir(path);
}

const char *os_next_name(os_directory *directory)
{
    const struct dirent *entry = readdir((DIR *)directory);
    return entry ? entry->d_name : NULL;
}

void os_close_directory(os_directory *directory)
{
    closedir((DIR *)directory);
}

uint64_t os_nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

unsigned os_processor_count(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (unsigned)CPU_COUNT(&allowed) : 1;
}

uint64_t os_memory_bytes(void)
{
    return (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
}

bool os_start_thread(os_thread *thread, void *(*body)(void *data), void *data)
{
    sigset_t blocked;
    sigset_t before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    int error = pthread_create(thread, NULL, body, data);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return !error;
}

void os_wait_at_most(os_condition *condition, os_mutex *held, uint32_t microseconds)
{
    const uint64_t second = 1000000000;
    uint64_t end = os_nanoseconds() + microseconds * UINT64_C(1000);
    pthread_cond_clockwait(condition, held, CLOCK_MONOTONIC,
                           &(struct timespec){(time_t)(end / second), (long)(end % second)});
}

void os_sleep(uint32_t microseconds)
{
    nanosleep(&(struct timespec){microseconds / 1000000, microseconds % 1000000 * 1000L}, NULL);
}
