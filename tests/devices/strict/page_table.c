/* Lavapipe's kernels use host pointers. So each card has a table of what to add to an address in each of its pages, and
 * rewrite.c makes a kernel consult it. The entry of a page with no memory is 0. The address then stays in the half that
 * belongs to the operating system, and the access raises SIGSEGV, which is reported here. */
#include "driver.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/mman.h>

#define TABLE_BYTES (-NEAR_WINDOW_START / DEVICE_PAGE_BYTES * sizeof(uint64_t))

/* Modules hold their table's address, so Mesa's cache of shaders works only if it is the same in each run. This one is
 * free under AddressSanitizer too. */
#define USUAL_PLACE UINT64_C(0x200000000000)

static uint64_t *tables[MAX_CARDS];
static struct sigaction displaced;

static void update_table(const address_map *map, region changed)
{
    uint64_t *table = tables[(const card *)map - cards];
    uint64_t start = changed.address - NEAR_WINDOW_START;
    for (uint64_t page = start / DEVICE_PAGE_BYTES; page * DEVICE_PAGE_BYTES < start + changed.size; page++)
        table[page] = changed.host ? (uintptr_t)changed.host - changed.address : 0;
}

uint64_t page_table_of(card *owner)
{
    size_t number = (size_t)(owner - cards);
    pthread_mutex_lock(&strict_lock);
    if (!tables[number]) {
        tables[number] = mmap(as_pointer(USUAL_PLACE + number * TABLE_BYTES), TABLE_BYTES, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (tables[number] == MAP_FAILED)
            give_up("cannot reserve %" PRIu64 " GiB of addresses for a page table: %m", TABLE_BYTES >> 30);
        madvise(tables[number], TABLE_BYTES, MADV_DONTDUMP);
        madvise(tables[number], TABLE_BYTES, MADV_NOHUGEPAGE);
        owner->addresses.watcher = update_table;
    }
    pthread_mutex_unlock(&strict_lock);
    return (uintptr_t)tables[number];
}

/* A kernel holds no lock, so this may do what other handlers may not. Any other fault happens again once this has
 * returned, and goes to the handler that was there before. */
static void report_fault(int number, siginfo_t *info, void *context)
{
    (void)context;
    uint64_t address = (uintptr_t)info->si_addr;
    if (info->si_code <= 0 || address < NEAR_WINDOW_START) {
        sigaction(number, &displaced, NULL);
        if (info->si_code <= 0)
            raise(number);
        return;
    }
    if (address < FAR_WINDOW_START) {
        address = (address - NEAR_WINDOW_START) * DEVICE_PAGE_BYTES;
        give_up("a kernel's bytes in the 64 KiB from 0x%" PRIx64 " lie in no allocation%s", address,
                explain_address(NULL, address));
    }
    const char *cause = "";
    for (const card *each = cards; !*cause && each < cards + MAX_CARDS; each++)
        cause = find_mapping(&each->addresses, address).size ? "" : explain_address(&each->addresses, address);
    give_up("a kernel's bytes at 0x%" PRIx64 " lie in no allocation%s", address, cause);
}

/* cmocka sets its own handler for each test, and puts ours back without its flags. */
void watch_for_faults(void)
{
    struct sigaction before;
    pthread_mutex_lock(&strict_lock);
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = report_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK}, &before);
    if (before.sa_sigaction != report_fault)
        displaced = before;
    pthread_mutex_unlock(&strict_lock);
}
