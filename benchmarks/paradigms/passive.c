/* In a one-sided paradigm, the target of a put or a get does nothing. */
#include "paradigm.h"

void pg_expect_put(int rank, size_t here, size_t length) {
    (void)rank, (void)here, (void)length;
}

void pg_serve_get(int rank, size_t here, size_t length) {
    (void)rank, (void)here, (void)length;
}

void pg_serve_complete(int rank) {
    (void)rank;
}

void pg_meet_all(void) {
    pg_barrier();
}
