/* Keeps what a program's start-up code registers: its fatbins, and the host address that stands for each kernel and
 * variable. A fatbin is not read until something in it is used. */
#define _GNU_SOURCE
#include "cuda/runtime/runtime.h"

#include <dlfcn.h>
#include <pthread.h>
#include <search.h>
#include <stdlib.h>

typedef struct symbol symbol;

typedef struct binary {
    const fatbin_wrapper *wrapper; /* This must be first: the program's handle points at it. */
    CUlibrary library;
    cudaError_t load_error;
    VECTOR(symbol *) symbols;
} binary;

struct symbol {
    const void *host; /* The key of the index. For a managed variable, its memory once it has some. */
    binary *owner;
    const char *name;
    bool is_kernel;
    CUkernel kernel;
    void **managed_pointer; /* The program's own pointer to a managed variable, which we fill in. */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *by_host;
static VECTOR(binary *) binaries;

static cudaError_t unlock_and_give(cudaError_t result)
{
    pthread_mutex_unlock(&lock);
    return result;
}

#define LOCKED(result) (pthread_mutex_lock(&lock), unlock_and_give(result))

static int compare_symbols(const void *left, const void *right)
{
    CUdeviceptr a = address_of(((const symbol *)left)->host);
    CUdeviceptr b = address_of(((const symbol *)right)->host);
    return (a > b) - (a < b);
}

static symbol *look_up(const void *host)
{
    symbol **slot = tfind(&(symbol){host}, &by_host, compare_symbols);
    return slot ? *slot : NULL;
}

/* An instance of a template has one host address, but may be registered by several fatbins. The first one is used. */
static void add_to_index(symbol *entry)
{
    if (entry->host && !tsearch(entry, &by_host, compare_symbols))
        abort();
}

static void remove_from_index(symbol *entry)
{
    if (look_up(entry->host) == entry)
        tdelete(entry, &by_host, compare_symbols);
}

EXPORT void **__cudaRegisterFatBinary(void *wrapper)
{
    binary *created = NEW(binary);
    created->wrapper = wrapper;
    pthread_mutex_lock(&lock);
    vector_push(&binaries, created);
    pthread_mutex_unlock(&lock);
    return (void **)created;
}

EXPORT void __cudaRegisterFatBinaryEnd(void **handle)
{
    (void)handle;
}

EXPORT void __cudaUnregisterFatBinary(void **handle)
{
    binary *gone = (binary *)handle;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < binaries.count; i++) {
        if (binaries.items[i] == gone)
            binaries.items[i] = binaries.items[--binaries.count];
    }
    for (size_t i = 0; i < gone->symbols.count; i++) {
        remove_from_index(gone->symbols.items[i]);
        free(gone->symbols.items[i]);
    }
    pthread_mutex_unlock(&lock);
    if (gone->library)
        cuLibraryUnload(gone->library);
    free(gone->symbols.items);
    free(gone);
}

static void add_symbol(symbol model)
{
    symbol *entry = NEW(symbol);
    *entry = model;
    pthread_mutex_lock(&lock);
    vector_push(&entry->owner->symbols, entry);
    add_to_index(entry);
    pthread_mutex_unlock(&lock);
}

/* The program passes more arguments to these three calls than they declare. The PTX holds the same facts. */

EXPORT void __cudaRegisterFunction(void **handle, const char *host, const char *device, const char *name)
{
    (void)device;
    add_symbol((symbol){host, (binary *)handle, name, .is_kernel = true});
}

EXPORT void __cudaRegisterVar(void **handle, const char *host, const char *device, const char *name)
{
    (void)device;
    add_symbol((symbol){host, (binary *)handle, name});
}

EXPORT void __cudaRegisterManagedVar(void **handle, void **pointer, const char *device, const char *name)
{
    (void)device;
    add_symbol((symbol){NULL, (binary *)handle, name, .managed_pointer = pointer});
}

static cudaError_t load(binary *code)
{
    Dl_info place;
    if (!code->library && !code->load_error)
        code->load_error = ptx2spv_cuda_load_embedded(&code->library, code->wrapper,
                                                      dladdr(code->wrapper, &place) ? place.dli_fname : "the program");
    return code->load_error;
}

static cudaError_t place_managed(symbol *variable)
{
    CUdeviceptr address;
    TRY(THEN(load(variable->owner), cuLibraryGetManaged(&address, NULL, variable->owner->library, variable->name)));
    remove_from_index(variable);
    variable->host = *variable->managed_pointer = pointer_of(address);
    add_to_index(variable);
    return cudaSuccess;
}

static cudaError_t place_all_managed(binary *code, bool only_placed)
{
    for (size_t i = 0; i < code->symbols.count; i++) {
        symbol *variable = code->symbols.items[i];
        if (variable->managed_pointer && (variable->host || !only_placed))
            TRY(place_managed(variable));
    }
    return cudaSuccess;
}

/* The program calls this just before it uses a __managed__ variable. It ignores the result, and would go on through a
 * null pointer, so a failure must end the process. */
EXPORT char __cudaInitModule(void **handle)
{
    if (IN_CONTEXT(LOCKED(place_all_managed((binary *)handle, false)))) {
        ptx2spv_cuda_say("error: the program cannot go on without its __managed__ variables");
        exit(EXIT_FAILURE);
    }
    return 1;
}

void renew_managed_variables(void)
{
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < binaries.count; i++)
        place_all_managed(binaries.items[i], true);
    pthread_mutex_unlock(&lock);
}

static cudaError_t resolve_kernel(const void *host, CUfunction *function)
{
    symbol *entry = look_up(host);
    if (!entry)
        return host ? GIVE(function, (CUfunction)host) : cudaErrorInvalidDeviceFunction;
    if (!entry->kernel) {
        TRY(entry->is_kernel ? load(entry->owner) : cudaErrorInvalidDeviceFunction);
        if (cuLibraryGetKernel(&entry->kernel, entry->owner->library, entry->name))
            return cudaErrorInvalidDeviceFunction;
    }
    return GIVE(function, (CUfunction)entry->kernel);
}

cudaError_t find_kernel(const void *entry, CUfunction *function)
{
    return LOCKED(resolve_kernel(entry, function));
}

const void *entry_of(CUfunction function)
{
    const void *found = function;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < binaries.count; i++) {
        for (size_t j = 0; j < binaries.items[i]->symbols.count; j++) {
            const symbol *entry = binaries.items[i]->symbols.items[j];
            found = (CUfunction)entry->kernel == function ? entry->host : found;
        }
    }
    pthread_mutex_unlock(&lock);
    return found;
}

static cudaError_t resolve_symbol(const void *host, CUdeviceptr *address, size_t *size)
{
    symbol *entry = look_up(host);
    TRY(entry && !entry->is_kernel ? load(entry->owner) : cudaErrorInvalidSymbol);
    cudaError_t result = cuLibraryGetGlobal(address, size, entry->owner->library, entry->name);
    return result == cudaErrorSymbolNotFound ? cudaErrorInvalidSymbol : result;
}

cudaError_t find_symbol(const void *host, CUdeviceptr *address, size_t *size)
{
    return LOCKED(resolve_symbol(host, address, size));
}

EXPORT cudaError_t cudaGetSymbolAddress(CUdeviceptr *address, const void *host)
{
    return IN_CONTEXT(address ? find_symbol(host, address, NULL) : cudaErrorInvalidValue);
}

EXPORT cudaError_t cudaGetSymbolSize(size_t *size, const void *host)
{
    return IN_CONTEXT(size ? find_symbol(host, NULL, size) : cudaErrorInvalidValue);
}
