/* The calls that gfortran -fcoarray=lib makes, for allocatable coarrays with contiguous sections,
 * SYNC ALL, IMAGES and MEMORY, and CO_SUM of one double. A program that makes others does not link.
 * This is the interface of gfortran 8 to 14, less the last arguments where they are not needed. */
#include "machine.h"
#include "remote.h"

#define PARADIGM "coarray"

enum { ALLOCATABLE = 1, REAL = 3 };

typedef struct {
    char *data;
    size_t offset, element_bytes;
    int version;
    signed char rank, type;
    short attribute;
    ptrdiff_t span;
    struct {
        ptrdiff_t stride, lower, upper;
    } dimensions[];
} descriptor;

static long *signals, *syncs; /* by image: those received from it, and the meetings with it */

static void succeed(int *status) {
    if (status)
        *status = 0;
}

static size_t contiguous_bytes(const descriptor *array) {
    ptrdiff_t elements = 1;
    for (int d = 0; d < array->rank; d++) {
        ptrdiff_t extent = array->dimensions[d].upper - array->dimensions[d].lower + 1;
        if (extent > 1 && array->dimensions[d].stride != elements)
            hopmark_unsupported(PARADIGM, "a section that is not contiguous");
        elements *= extent > 0 ? extent : 0;
    }
    return (size_t)elements * array->element_bytes;
}

static size_t moved_bytes(const descriptor *remote, const void *vector, const descriptor *local) {
    if (vector || remote->type != local->type || remote->element_bytes != local->element_bytes ||
        contiguous_bytes(remote) != contiguous_bytes(local))
        hopmark_unsupported(PARADIGM, "vector subscripts, or a change of type or shape");
    return contiguous_bytes(local);
}

void _gfortran_caf_init(void) {
    signals = hopmark_expose((size_t)hopmark_ranks() * sizeof *signals);
    syncs = hopmark_expose((size_t)hopmark_ranks() * sizeof *syncs);
    hopmark_align();
}

void _gfortran_caf_finalize(void) {
}

int _gfortran_caf_this_image(void) {
    return hopmark_rank() + 1;
}

int _gfortran_caf_num_images(void) {
    return hopmark_ranks();
}

void _gfortran_caf_register(size_t bytes, int kind, void **token, descriptor *array, int *status) {
    if (kind != ALLOCATABLE)
        hopmark_unsupported(PARADIGM, "a coarray that is not allocatable, a lock or an event");
    *token = array->data = hopmark_expose(bytes);
    succeed(status);
}

void _gfortran_caf_deregister(void **token, int kind, int *status) {
    (void)kind;
    hopmark_barrier(PARADIGM);
    hopmark_withdraw(*token);
    succeed(status);
}

void _gfortran_caf_send(char *token, size_t offset, int image, descriptor *target, void *vector,
                        descriptor *source) {
    hopmark_put(PARADIGM, hopmark_counterpart(token + offset, image - 1), source->data,
                moved_bytes(target, vector, source));
}

void _gfortran_caf_get(char *token, size_t offset, int image, descriptor *source, void *vector,
                       descriptor *target) {
    hopmark_get(PARADIGM, target->data, hopmark_counterpart(token + offset, image - 1),
                moved_bytes(source, vector, target));
}

void _gfortran_caf_sync_all(int *status) {
    hopmark_barrier(PARADIGM);
    succeed(status);
}

void _gfortran_caf_sync_memory(int *status) {
    hopmark_await_puts();
    succeed(status);
}

void _gfortran_caf_sync_images(int count, const int images[], int *status) {
    if (count < 0)
        hopmark_unsupported(PARADIGM, "SYNC IMAGES (*)");
    hopmark_await_puts();
    for (int i = 0; i < count; i++) {
        long meeting = ++syncs[images[i] - 1];
        hopmark_put(PARADIGM, hopmark_counterpart(&signals[hopmark_rank()], images[i] - 1),
                    &meeting, sizeof meeting);
    }
    for (int i = 0; i < count; i++)
        hopmark_await(&signals[images[i] - 1], syncs[images[i] - 1]);
    succeed(status);
}

void _gfortran_caf_co_sum(descriptor *value, int result_image, int *status) {
    (void)result_image; /* the others' values become undefined, so they may get the sum too */
    if (value->type != REAL || value->rank != 0 || value->element_bytes != sizeof(double))
        hopmark_unsupported(PARADIGM, "CO_SUM of anything but one double");
    *(double *)value->data = hopmark_sum(PARADIGM, *(double *)value->data);
    succeed(status);
}
