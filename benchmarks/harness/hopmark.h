/* What a benchmark needs of the harness. A benchmark is a loop; the harness does the rest. */
#ifndef HOPMARK_H
#define HOPMARK_H

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { HM_MAX_PARAMETERS = 24 };

typedef struct {
    const char *key, *value;
} hm_parameter;

/* One rank's part in a point. Its group (a pair, say) has a communicator to itself. */
typedef struct {
    MPI_Comm comm;
    MPI_Comm timed;        /* the ranks that are timed together; `prepare` may narrow or null it */
    int rank, ranks;       /* within the group */
    int size_bytes;        /* of one message */
    int window;            /* messages in flight; 1 unless the point says otherwise */
    char *send, *receive;  /* one and the same if the point says buffers=shared */
    size_t stride_bytes;   /* between a window's messages: 0 when timed, apart when checked */
    MPI_Request *requests; /* room for two windows */
    bool on_gpu;           /* the buffers are; in a check, only while the loop iterates */
    bool checking;         /* this iteration is untimed, and its data will be looked at */
    void *state;           /* the loop's own */
    const hm_parameter *parameters;
    double budget_s; /* `prepare` may raise it, alike on all timed ranks */
    long min_samples;
} hm_point;

typedef struct {
    const char *name;
    int group_size; /* 0 for any */

    /* Runs the communication pattern `count` times. */
    void (*iterate)(const hm_point *point, long count);

    /* Optional: starts one iteration without blocking. */
    void (*start)(const hm_point *point, MPI_Request *request);

    /* In place of `iterate`, for a benchmark that keeps its own time: rank 0 calls hm_report. */
    void (*run)(const hm_point *point);

    /* Optional, and untimed: before and after the timed iterations, and again around a check. */
    void (*prepare)(hm_point *point);
    void (*release)(hm_point *point);

    /* An iteration's time is divided by this, and by the window, to give one message's time. */
    int legs;
    int directions; /* messages that cross in that time */
    bool windowed;
    bool may_share_buffers;
    bool may_use_gpus; /* `iterate` hands its buffers to MPI, and never reads them itself */

    /* All ranks start each sample together, and each one's clock counts. Otherwise only that of
     * the group's rank 0 does. */
    bool collective;
    bool every_clock_counts;    /* though it is no collective */
    bool message_for_each_rank; /* the buffers hold so many, side by side */

    /* After one iteration, does this rank hold what it should? Null if no data moves. */
    bool (*arrived)(const hm_point *point);
} hm_loop;

bool hm_has(const hm_point *point, const char *key);

/* A parameter of the point. The program ends if there is none of that name. */
const char *hm_word(const hm_point *point, const char *key);
long hm_number(const hm_point *point, const char *key);
bool hm_is(const hm_point *point, const char *key, const char *value);

/* As hm_is, but false if the point has no such parameter. */
bool hm_asks(const hm_point *point, const char *key, const char *value);

void hm_report(const hm_point *point, const char *metric, double value);

/* The byte at an offset in a rank's `send` buffer, during a check. It is never zero, which is
 * what an untouched buffer holds. */
static inline char hm_expected(int sender, size_t offset) {
    uint32_t mixed = ((uint32_t)offset + 0x9e3779b9u * (uint32_t)(sender + 1)) * 2654435761u;
    return (char)(mixed >> 24 | 1);
}

/* True if a message is what a sender has from an offset of its `send` buffer on. The loop has no
 * early exit, so that it can be vectorised. */
static inline bool hm_holds(const char *message, size_t bytes, int sender, size_t offset) {
    int differs = 0;
    for (size_t i = 0; i < bytes; i++)
        differs |= message[i] ^ hm_expected(sender, offset + i);
    return !differs;
}

/* True if each message of the window in `receive` is the one that rank `sender` had to send. */
bool hm_received_from(const hm_point *point, int sender);

/* Zeroed memory, for free(). */
void *hm_allocate(size_t bytes);

_Noreturn void hm_die(const char *format, ...);

/* Measures the points named on the command line. `loops` ends with NULL. */
int hm_main(int argc, char **argv, const hm_loop *const *loops);

#endif
