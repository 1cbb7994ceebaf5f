/* Starts the compile server, and talks to it. It ends when this process does. */
#include "vulkan/driver.h"

#include <spawn.h>
#include <sys/socket.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int server = -1;
static pid_t client; /* A forked child needs a server of its own. */

static void start_server(void)
{
    int ends[2];
    if (server >= 0)
        close(server);
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        give_up("cannot make a socket for the compile server: %m");
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    char *const arguments[] = {UNDER_SHIM, COMPILE_SERVER, NULL};
    int error = posix_spawn(NULL, arguments[0], &actions, NULL, arguments, environ);
    if (error)
        give_up("cannot start %s: %s", arguments[0], strerror(error));
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    server = ends[0];
    client = getpid();
}

int begin_request(request_kind kind)
{
    pthread_mutex_lock(&lock);
    if (client != getpid())
        start_server();
    send_part(server, &kind, sizeof kind);
    return server;
}

void end_request(void)
{
    pthread_mutex_unlock(&lock);
}

void receive_answer(void *bytes, size_t size)
{
    if (!receive_fixed_part(server, bytes, size))
        give_up("the process that has RADV has ended");
}

void *receive_list(size_t *size)
{
    void *list = receive_part(server, size);
    if (!list)
        give_up("the process that has RADV has ended");
    return list;
}
