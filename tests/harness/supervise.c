/* Samples the descendants of this process in Linux's /proc. proc(5) documents the files. */
#define _GNU_SOURCE
#include "supervise.h"

#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SAMPLES_PER_SECOND = 4,
    NANOSECONDS_PER_SECOND = 1000000000,
    MAX_ANCESTORS = 256,
    LINE_CAPACITY = 1024
};

/* Of a process or of one thread. Times are in clock ticks. */
typedef struct task_status {
    char state;
    pid_t parent;
    long long own_ticks;
    long long reaped_ticks; /* Of the descendants that have ended and been waited for. */
} task_status;

/* Of all descendants together. */
typedef struct sample {
    long long cpu_ticks;
    long long id_sum; /* Changes when a process starts or ends. */
    bool is_awake;
} sample;

static _Noreturn void give_up(const char *action)
{
    perror(action);
    exit(EXIT_FAILURE);
}

/* Returns false if the task has just ended. */
static bool read_status(const char *folder, pid_t id, task_status *status)
{
    char line[LINE_CAPACITY];
    snprintf(line, sizeof line, "%s/%d/stat", folder, id);
    FILE *file = fopen(line, "r");
    if (!file)
        return false;
    line[fread(line, 1, sizeof line - 1, file)] = '\0';
    fclose(file);

    /* The program's name, in brackets, may hold any character. The state follows it, and then numbers. */
    enum {
        PARENT = 0,
        USER_TIME = 10,
        SYSTEM_TIME,
        REAPED_USER_TIME,
        REAPED_SYSTEM_TIME,
        NUMBER_COUNT
    };
    char *name_end = strrchr(line, ')');
    if (!name_end || strlen(name_end) < strlen(") S"))
        return false;
    char *next = name_end + strlen(") ");
    char state = *next++;
    long long numbers[NUMBER_COUNT];
    for (int i = 0; i < NUMBER_COUNT; i++)
        numbers[i] = strtoll(next, &next, 10);
    *status = (task_status){state, (pid_t)numbers[PARENT], numbers[USER_TIME] + numbers[SYSTEM_TIME],
                            numbers[REAPED_USER_TIME] + numbers[REAPED_SYSTEM_TIME]};
    return true;
}

/* The next entry of the folder whose name is a number, or 0 at its end. */
static pid_t next_id(DIR *folder)
{
    for (const struct dirent *entry; (entry = readdir(folder));) {
        pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);
        if (id > 0)
            return id;
    }
    return 0;
}

static bool is_descendant(task_status status)
{
    pid_t self = getpid();
    for (int depth = 0; depth < MAX_ANCESTORS && status.parent != self; depth++) {
        if (!read_status("/proc", status.parent, &status))
            return false;
    }
    return status.parent == self;
}

static void for_each_descendant(void (*visit)(void *data, pid_t process, const task_status *status), void *data)
{
    DIR *processes = opendir("/proc");
    if (!processes)
        give_up("cannot read /proc");
    for (pid_t process; (process = next_id(processes));) {
        task_status status;
        if (read_status("/proc", process, &status) && is_descendant(status))
            visit(data, process, &status);
    }
    closedir(processes);
}

/* R is running or waiting for a core. T and t are stopped from outside. */
static bool has_awake_thread(pid_t process)
{
    char folder[LINE_CAPACITY / 2];
    snprintf(folder, sizeof folder, "/proc/%d/task", process);
    DIR *threads = opendir(folder);
    if (!threads)
        return false;
    bool is_awake = false;
    for (pid_t thread; !is_awake && (thread = next_id(threads));) {
        task_status status;
        is_awake = read_status(folder, thread, &status) && strchr("RTt", status.state);
    }
    closedir(threads);
    return is_awake;
}

static void add_to_sample(void *data, pid_t process, const task_status *status)
{
    sample *total = data;
    total->cpu_ticks += status->own_ticks + status->reaped_ticks;
    total->id_sum += process;
    total->is_awake = total->is_awake || has_awake_thread(process);
}

static sample take_sample(void)
{
    task_status own;
    if (!read_status("/proc", getpid(), &own))
        give_up("cannot read /proc");
    sample total = {own.reaped_ticks};
    for_each_descendant(add_to_sample, &total);
    return total;
}

/* A sample is no snapshot. If this process is preempted while it takes one, it can miss a child that is born meanwhile,
 * or see each of two threads while it waits for the other. So a second sample must agree. */
static bool is_asleep(sample first)
{
    if (first.is_awake)
        return false;
    sample second = take_sample();
    return !second.is_awake && second.id_sum == first.id_sum && second.cpu_ticks == first.cpu_ticks;
}

static void kill_process(void *data, pid_t process, const task_status *status)
{
    (void)data;
    (void)status;
    kill(process, SIGKILL);
}

static sigset_t child_signal(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    return set;
}

/* Returns false if it woke early, because a child changed its state. */
static bool wait_for_next_sample(void)
{
    sigset_t awaited = child_signal();
    const struct timespec interval = {.tv_nsec = NANOSECONDS_PER_SECOND / SAMPLES_PER_SECOND};
    return sigtimedwait(&awaited, NULL, &interval) < 0 && errno == EAGAIN;
}

/* Reaps the orphans that have ended too. */
static bool has_ended(pid_t child, int *wait_status)
{
    for (pid_t ended; (ended = waitpid(-1, wait_status, WNOHANG)) != 0;) {
        if (ended < 0)
            give_up("cannot wait for the child process");
        if (ended == child)
            return true;
    }
    return false;
}

/* A process may fork between being listed and being killed, so this goes on until none is left. One that is stuck in a
 * device driver cannot be killed, so it also gives up after a while. */
static void kill_descendants(void)
{
    enum {
        MAX_ROUNDS = 10 * SAMPLES_PER_SECOND
    };
    for (int round = 0; round < MAX_ROUNDS; round++) {
        for_each_descendant(kill_process, NULL);
        pid_t ended;
        do
            ended = waitpid(-1, NULL, WNOHANG);
        while (ended > 0);
        if (ended < 0)
            return;
        wait_for_next_sample();
    }
}

pid_t fork_supervised(void)
{
    /* As a subreaper this process adopts orphans, which thus stay its descendants. */
    sigset_t blocked = child_signal();
    if (prctl(PR_SET_CHILD_SUBREAPER, 1) != 0 || sigprocmask(SIG_BLOCK, &blocked, NULL) != 0)
        give_up("cannot supervise a child process");
    fflush(NULL);
    pid_t child = fork();
    if (child < 0)
        give_up("cannot start a child process");
    if (child == 0) {
        sigprocmask(SIG_UNBLOCK, &blocked, NULL);
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    }
    return child;
}

child_outcome supervise(pid_t child, time_limit limit)
{
    const long long max_cpu_ticks = limit.seconds * sysconf(_SC_CLK_TCK);
    const unsigned long max_samples_asleep = (unsigned long)limit.seconds * SAMPLES_PER_SECOND;
    long long start_ticks = take_sample().cpu_ticks;
    unsigned long samples_asleep = 0;
    unsigned step = limit.step ? *limit.step : 0;
    child_outcome outcome = {0};
    while (!outcome.exceeded && !has_ended(child, &outcome.wait_status)) {
        bool is_whole_interval = wait_for_next_sample();
        if (!limit.seconds)
            continue;
        sample now = take_sample();
        samples_asleep += is_whole_interval && is_asleep(now);
        if (limit.step && *limit.step != step) {
            step = *limit.step;
            start_ticks = now.cpu_ticks;
            samples_asleep = 0;
        }
        if (now.cpu_ticks - start_ticks > max_cpu_ticks)
            outcome.exceeded = "of CPU time";
        else if (samples_asleep > max_samples_asleep)
            outcome.exceeded = "asleep, with no thread ready to run";
    }
    if (outcome.exceeded)
        kill_descendants();
    return outcome;
}
