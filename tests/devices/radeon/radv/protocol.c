#include "radv/protocol.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>

static bool transfer(int socket, char *bytes, size_t size, bool is_sent)
{
    while (size) {
        ssize_t done = is_sent ? send(socket, bytes, size, MSG_NOSIGNAL) : recv(socket, bytes, size, 0);
        if (done < 0 && errno == EINTR)
            continue;
        if (done <= 0)
            return false;
        bytes += done;
        size -= (size_t)done;
    }
    return true;
}

bool send_part(int socket, const void *bytes, size_t size)
{
    return transfer(socket, (char *)&size, sizeof size, true) && transfer(socket, (char *)bytes, size, true);
}

bool receive_fixed_part(int socket, void *bytes, size_t size)
{
    size_t sent = 0;
    return transfer(socket, (char *)&sent, sizeof sent, false) && sent == size && transfer(socket, bytes, size, false);
}

void *receive_part(int socket, size_t *size)
{
    if (!transfer(socket, (char *)size, sizeof *size, false))
        return NULL;
    char *bytes = allocate(*size + 1);
    if (transfer(socket, bytes, *size, false))
        return bytes;
    free(bytes);
    return NULL;
}
