/* Message buffers, and the check of what arrives in them. */
#include "internal.h"

#include <stdint.h>
#include <stdlib.h>

enum { PAGE_BYTES = 4096, CHECKED_WINDOW = 4 };

static char *block;
static size_t capacity_bytes; /* of each of the two buffers in the block */

void hm_release_buffers(void) {
    hm_free_scratch(block);
    block = NULL;
}

static size_t buffer_bytes(const hm_loop *loop, const hm_point *point) {
    return (size_t)point->size_bytes * (size_t)(loop->message_for_each_rank ? point->ranks : 1);
}

void hm_attach_buffers(const hm_loop *loop, hm_point *point, bool shared) {
    size_t bytes = buffer_bytes(loop, point);
    if (point->on_gpu) {
        point->send = hm_gpu_allocate(bytes);
        point->receive = hm_gpu_allocate(bytes);
        return;
    }
    if (!block || bytes > capacity_bytes) {
        hm_release_buffers();
        capacity_bytes = (bytes / PAGE_BYTES + 1) * PAGE_BYTES;
        block = hm_scratch(2 * capacity_bytes + PAGE_BYTES);
    }
    point->send = block + (PAGE_BYTES - (uintptr_t)block % PAGE_BYTES);
    point->receive = shared ? point->send : point->send + capacity_bytes;
}

void hm_detach_buffers(const hm_point *point) {
    if (point->on_gpu) {
        hm_gpu_free(point->send);
        hm_gpu_free(point->receive);
    }
}

void hm_evict_buffers(const hm_loop *loop, const hm_point *point) {
    hm_evict(point->send, buffer_bytes(loop, point));
    hm_evict(point->receive, buffer_bytes(loop, point));
}

bool hm_received_from(const hm_point *point, int sender) {
    return hm_holds(point->receive, point->stride_bytes * (size_t)point->window, sender, 0);
}

static void iterate_on_gpu(const hm_loop *loop, const hm_point *on_host, size_t bytes) {
    hm_point point = *on_host;
    point.send = hm_gpu_allocate(bytes);
    point.receive = hm_gpu_allocate(bytes);
    hm_gpu_copy(point.send, on_host->send, bytes);
    loop->iterate(&point, 1);
    hm_gpu_copy(on_host->receive, point.receive, bytes);
    hm_detach_buffers(&point);
}

static char *filled(size_t bytes, int sender) {
    char *message = hm_allocate(bytes);
    for (size_t i = 0; i < bytes; i++)
        message[i] = hm_expected(sender, i);
    return message;
}

/* One more iteration, untimed, with real memory of its own for every message. */
bool hm_check(const hm_loop *loop, hm_point point) {
    point.checking = true;
    if (point.window > CHECKED_WINDOW)
        point.window = CHECKED_WINDOW;
    if (hm_checks_small(&point) && point.ranks > 2 && point.size_bytes > PAGE_BYTES)
        point.size_bytes = PAGE_BYTES;
    point.stride_bytes = (size_t)point.size_bytes;
    size_t bytes = buffer_bytes(loop, &point) * (size_t)point.window;
    point.send = filled(bytes, point.rank);
    point.receive = hm_allocate(bytes);

    if (loop->prepare)
        loop->prepare(&point);
    if (loop->run)
        loop->run(&point);
    else if (point.on_gpu)
        iterate_on_gpu(loop, &point, bytes);
    else
        loop->iterate(&point, 1);
    bool intact = loop->arrived(&point);
    if (loop->release)
        loop->release(&point);
    free(point.send);
    free(point.receive);
    return intact;
}
