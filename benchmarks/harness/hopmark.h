/* What a benchmark needs of the harness. A benchmark is a loop; the harness does the rest. */
#ifndef HOPMARK_H
#define HOPMARK_H

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>

/* One rank's part in a point. Its group (a pair, say) has a communicator to itself. */
typedef struct {
    MPI_Comm comm;
    int rank;              /* within the group; the clock of rank 0 counts */
    int size_bytes;        /* of one message */
    int window;            /* messages in flight; 1 unless the point says otherwise */
    char *send, *receive;  /* one and the same if the point says buffers=shared */
    size_t stride_bytes;   /* between a window's messages: 0 when timed, apart when checked */
    MPI_Request *requests; /* room for two windows */
} hm_point;

typedef struct {
    const char *name;
    int group_size;
    /* Runs the communication pattern `count` times. */
    void (*iterate)(const hm_point *point, long count);
    /* An iteration's time is divided by this, and by the window, to give one message's time. */
    int legs;
    int directions; /* messages that cross in that time */
    bool windowed;
    bool may_share_buffers;
    /* After one iteration, does this rank hold what it should? */
    bool (*arrived)(const hm_point *point);
} hm_loop;

/* True if each message of the window in `receive` is the one that rank `sender` had to send. */
bool hm_received_from(const hm_point *point, int sender);

/* Measures the points named on the command line. `loops` ends with NULL. */
int hm_main(int argc, char **argv, const hm_loop *const *loops);

#endif
