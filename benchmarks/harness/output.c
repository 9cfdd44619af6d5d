/* Results, as lines of JSON behind a prefix that tells them from an MPI library's chatter. */
#include "internal.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void hm_print_string(const char *text) {
    putchar('"');
    for (; *text; text++)
        if (*text == '"' || *text == '\\' || (unsigned char)*text < ' ')
            printf("\\u%04x", *text);
        else
            putchar(*text);
    putchar('"');
}

void hm_print_result(const hm_request *request, const hm_result *by_rank, int ranks, bool checked) {
    int corrupt = 0;
    hm_result *by_group = hm_allocate((size_t)request->groups * sizeof *by_group);
    for (int r = 0; r < ranks; r++) {
        corrupt += (int)by_rank[r].corrupt;
        if (by_rank[r].group >= 0)
            by_group[(int)by_rank[r].group] = by_rank[r];
    }
    printf(HM_PREFIX
           "{\"id\":%ld,\"checked\":%s,\"corrupt_ranks\":%d,\"directions\":%d,\"groups\":[",
           request->id, checked ? "true" : "false", corrupt, request->loop->directions);
    for (int g = 0; g < request->groups; g++) {
        hm_result *result = &by_group[g];
        printf("%s{\"median_s\":%.7g,\"min_s\":%.7g,\"p99_s\":%.7g,\"samples\":%.0f,"
               "\"batch\":%.0f}",
               g ? "," : "", result->median_s, result->min_s, result->p99_s, result->samples,
               result->batch);
    }
    puts("]}");
    fflush(stdout);
    free(by_group);
}

void hm_die(const char *format, ...) {
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    fprintf(stderr, "hopmark error: %s\n", message);
    MPI_Abort(MPI_COMM_WORLD, 2);
    abort();
}

/* Zeroed. */
void *hm_allocate(size_t bytes) {
    void *memory = calloc(1, bytes ? bytes : 1);
    if (!memory)
        hm_die("out of memory for %zu bytes", bytes);
    return memory;
}
