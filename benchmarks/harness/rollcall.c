/* When a launch hangs, the runner sends SIGUSR1, which launchers pass on. A rank that does not
 * answer is stopped, or its node is. */
#include "internal.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static char answer[300];
static size_t answer_bytes;

static void reply(int signal) {
    (void)signal;
    if (write(STDERR_FILENO, answer, answer_bytes) < 0)
        return; /* there is nobody left to tell */
}

void hm_answer_roll_calls(void) {
    char host[256] = "";
    const char *node = getenv("SLURMD_NODENAME");
    gethostname(host, sizeof host - 1);
    answer_bytes =
        (size_t)snprintf(answer, sizeof answer, "hopmark alive: %.255s\n", node ? node : host);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = reply, .sa_flags = SA_RESTART}, NULL);
}
