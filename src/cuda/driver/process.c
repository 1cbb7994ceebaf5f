/* What libcuda does when the process forks or exits. */
#define _DEFAULT_SOURCE
#include "cuda/driver/driver.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* How long an exit waits for each device. In CUDA it does not wait, and output that no call has waited for is lost. */
static const double grace_seconds = 2;

static pid_t starting_process;
static atomic_bool has_begun_to_exit;
static volatile sig_atomic_t exit_status;

bool is_exiting(void)
{
    return has_begun_to_exit;
}

static void exit_now(int signal_number)
{
    (void)signal_number;
    _exit(exit_status);
}

/* A driver that runs kernels on the CPU cannot be told to stop, and its exit handlers free the compiler that its
 * threads may be using. Those handlers cannot be skipped without skipping the program's too. So all of them run, and a
 * fault from here on ends the process with the status that the program gave. */
static void exit_on_faults(int status)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGABRT};
    fflush(stdout);
    exit_status = status;
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
        sigaction(faults[i], &(struct sigaction){.sa_handler = exit_now}, NULL);
}

/* The devices stay open, since the program's destructors may still call CUDA. If a kernel is still running those calls
 * fail, as they do in CUDA, because many would wait for it. */
static void finish_work(int status, void *unused)
{
    (void)unused;
    has_begun_to_exit = true;
    for (int i = 0; device_at(i) && getpid() == starting_process; i++) {
        int is_done;
        result_of(NULL, ptx2spv_wait_at_exit(device_at(i)->backing, grace_seconds, &is_done));
        if (!is_done)
            stop_calls(CUDA_ERROR_DEINITIALIZED);
        if (!is_done && device_at(i)->is_cpu)
            exit_on_faults(status);
    }
}

/* After fork() the child has none of the Vulkan driver's threads, so all its calls must fail. */
static void stop_in_child(void)
{
    stop_calls(CUDA_ERROR_NOT_INITIALIZED);
}

void watch_process(void)
{
    starting_process = getpid();
    on_exit(finish_work, NULL);
    pthread_atfork(NULL, NULL, stop_in_child);
}
