/* What libcuda does when the process forks or exits. */
#define _POSIX_C_SOURCE 200809L
#include "cuda/driver/driver.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

/* How long an exit waits for each device. In CUDA it does not wait, and output that no call has waited for is lost. */
static const double grace_seconds = 2;

static pid_t starting_process;
static atomic_bool has_begun_to_exit;
static pthread_t exiting_thread;

bool is_exiting(void)
{
    return has_begun_to_exit;
}

static void park_or_die(int number)
{
    while (!pthread_equal(pthread_self(), exiting_thread))
        pause();
    signal(number, SIG_DFL);
    raise(number);
}

/* A driver that runs kernels on the CPU cannot be told to stop, and its exit handlers free the code and the compiler
 * that its threads are using. A thread that then faults sleeps until the process has ended, so the program's own
 * handlers still run, and its exit status stands. */
static void survive_driver_threads(void)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGABRT};
    exiting_thread = pthread_self();
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
        sigaction(faults[i], &(struct sigaction){.sa_handler = park_or_die}, NULL);
}

/* The devices stay open, since the program's destructors may still call CUDA. If a kernel is still running those calls
 * fail, as they do in CUDA, because many would wait for it. */
static void finish_work(void)
{
    has_begun_to_exit = true;
    bool is_all_done = true;
    for (int i = 0; device_at(i) && getpid() == starting_process; i++) {
        int is_done;
        result_of(NULL, ptx2spv_wait_at_exit(device_at(i)->backing, grace_seconds, &is_done));
        is_all_done &= is_done;
    }
    if (is_all_done)
        return;
    stop_calls(CUDA_ERROR_DEINITIALIZED);
    survive_driver_threads();
}

/* After fork() the child has none of the Vulkan driver's threads, so all its calls must fail. */
static void stop_in_child(void)
{
    stop_calls(CUDA_ERROR_NOT_INITIALIZED);
}

void watch_process(void)
{
    starting_process = getpid();
    atexit(finish_work);
    pthread_atfork(NULL, NULL, stop_in_child);
}
