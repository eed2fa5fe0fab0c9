/* An nvidia-smi that lists $PROCESSES, and says that the driver runs in $MODE. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int count, char **arguments) {
    if (count > 1 && strstr(arguments[1], "apps")) puts(getenv("PROCESSES") ? getenv("PROCESSES") : "");
    else printf("580.1, %s\n", getenv("MODE"));
}
