/* Ranges of the process's address space, and the pages behind them. Only the runtime needs these. Every address, size
 * and alignment is a multiple of the page size. */
#ifndef SUPPORT_PAGES_H
#define SUPPORT_PAGES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Reserves addresses that cannot be read or written, and that take no memory. They start at `hint` if that is not 0 and
 * they are free there. Returns NULL if the system refuses. */
uint8_t *pages_reserve(uint64_t size, uint64_t alignment, uint64_t hint);

/* Puts zeroed private pages at reserved addresses. Returns false if the system refuses. */
bool pages_commit(uint8_t *reserved, uint64_t size);

/* Creates zeroed pages that pages_alias() can show at other addresses too. Returns NULL if the system refuses. */
uint8_t *pages_create_shared(uint64_t size);
bool pages_alias(uint8_t *reserved, uint8_t *shared, uint64_t size);

/* Takes the pages from these addresses, which stay reserved. */
void pages_decommit(uint8_t *start, uint64_t size);

/* Frees the addresses that pages_reserve() or pages_create_shared() gave. Accepts NULL. */
void pages_release(uint8_t *start, uint64_t size);

#endif
