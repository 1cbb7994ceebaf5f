#include "capture.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

FILE *capture_start(void)
{
    fflush(stdout);
    FILE *original = fdopen(dup(STDOUT_FILENO), "w");
    FILE *store = tmpfile();
    if (!original || !store || dup2(fileno(store), STDOUT_FILENO) < 0 || fcntl(STDOUT_FILENO, F_SETFL, O_APPEND) < 0) {
        perror("cannot divert standard output");
        exit(EXIT_FAILURE);
    }
    fclose(store);
    setvbuf(original, NULL, _IOLBF, 0);
    return original;
}

void capture_take(text *out)
{
    fflush(stdout);
    char block[BUFSIZ];
    off_t offset = 0;
    for (ssize_t size; (size = pread(STDOUT_FILENO, block, sizeof block, offset)) > 0; offset += size)
        text_append(out, block, (size_t)size);
    if (offset > 0 && ftruncate(STDOUT_FILENO, 0) != 0)
        perror("cannot empty the diverted output");
}
