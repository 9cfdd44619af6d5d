/* TCP's counts of what this host has sent. A link that loses packets can keep its rate, and then
 * only these show the fault. */
#include "internal.h"

#include <stdlib.h>
#include <string.h>

enum { LINE_BYTES = 8192 };

/* Returns 0 for a counter that the kernel lacks. */
static double counter(const char *path, const char *protocol, const char *wanted) {
    double count = 0;
    char names[LINE_BYTES], values[LINE_BYTES];
    FILE *file = fopen(path, "r");
    if (!file)
        return count;
    /* Each protocol has a line of names, and then a line of values. */
    while (fgets(names, sizeof names, file) && fgets(values, sizeof values, file)) {
        char *name, *value, *more_names = names, *more_values = values;
        if (strncmp(names, protocol, strlen(protocol)))
            continue;
        while ((name = strsep(&more_names, " \n")) && (value = strsep(&more_values, " \n")))
            if (!strcmp(name, wanted))
                count = atof(value);
    }
    fclose(file);
    return count;
}

hm_segments hm_count_segments(void) {
    /* A segment that was only overtaken is sent again too, and its receiver reports a duplicate. */
    double duplicates = counter("/proc/net/netstat", "TcpExt:", "TCPDSACKRecvSegs");
    return (hm_segments){
        .sent = counter("/proc/net/snmp", "Tcp:", "OutSegs"),
        .retransmitted = counter("/proc/net/snmp", "Tcp:", "RetransSegs") - duplicates,
    };
}
