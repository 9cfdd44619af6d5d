/* Message buffers, and the check of what arrives in them. */
#include "internal.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { PAGE_BYTES = 4096, CHECKED_WINDOW = 4 };

static char *block;
static size_t capacity_bytes; /* of each of the two buffers in the block */

/* Under SMPI all ranks' timed buffers fold onto the same few pages, and nothing is copied. */
static char *acquire(size_t bytes) {
#ifdef HOPMARK_SIMULATED
    return SMPI_SHARED_MALLOC(bytes);
#else
    return memset(hm_allocate(bytes), 'h', bytes);
#endif
}

void hm_release_buffers(void) {
#ifdef HOPMARK_SIMULATED
    if (block)
        SMPI_SHARED_FREE(block);
#else
    free(block);
#endif
    block = NULL;
}

void hm_attach_buffers(hm_point *point, bool shared) {
    if (!block || (size_t)point->size_bytes > capacity_bytes) {
        hm_release_buffers();
        capacity_bytes = ((size_t)point->size_bytes / PAGE_BYTES + 1) * PAGE_BYTES;
        block = acquire(2 * capacity_bytes + PAGE_BYTES);
    }
    point->send = block + (PAGE_BYTES - (uintptr_t)block % PAGE_BYTES);
    point->receive = shared ? point->send : point->send + capacity_bytes;
}

/* Never zero, which is what an untouched buffer holds. */
static char expected(int sender, size_t offset) {
    uint32_t mixed = ((uint32_t)offset + 0x9e3779b9u * (uint32_t)(sender + 1)) * 2654435761u;
    return (char)(mixed >> 24 | 1);
}

bool hm_received_from(const hm_point *point, int sender) {
    for (size_t i = 0; i < point->stride_bytes * (size_t)point->window; i++)
        if (point->receive[i] != expected(sender, i))
            return false;
    return true;
}

/* One more iteration, untimed, with real memory of its own for every message. */
bool hm_check(const hm_loop *loop, hm_point point) {
    if (point.window > CHECKED_WINDOW)
        point.window = CHECKED_WINDOW;
    point.stride_bytes = (size_t)point.size_bytes;
    size_t bytes = point.stride_bytes * (size_t)point.window;
    point.send = hm_allocate(bytes);
    point.receive = hm_allocate(bytes);
    for (size_t i = 0; i < bytes; i++)
        point.send[i] = expected(point.rank, i);
    loop->iterate(&point, 1);
    bool intact = loop->arrived(&point);
    free(point.send);
    free(point.receive);
    return intact;
}
