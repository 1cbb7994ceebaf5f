/* Between a kernel that was compiled for the host and the scheduler that runs its threads as a wave would. */
#ifndef HIP_SHIM_H
#define HIP_SHIM_H

enum {
    SHIM_MAX_PATH = 256,
    SHIM_PAST_LOOP = -1
};

typedef enum shim_wait {
    SHIM_RUNNING,
    SHIM_EXITED,
    SHIM_REJOIN, /* Only to keep in step. */
    SHIM_BALLOT,
    SHIM_READ_LANE,
    SHIM_BARRIER
} shim_wait;

typedef struct shim_thread {
    unsigned id[3];
    unsigned lane; /* In its wave. */
    /* How far it has come: the line and turn of each loop that it is in, then the kernel's line and the prelude's. Of
     * two lanes, a wave runs the one with the lesser path first. */
    unsigned path[SHIM_MAX_PATH];
    unsigned depth;
} shim_thread;

typedef struct shim_machine {
    shim_thread *thread; /* The one that is running. */
    unsigned block[3];
    unsigned block_size[3];
    unsigned grid_size[3];
    unsigned wave_size;
    const unsigned char *arguments;
    unsigned long argument_bytes;

    /* Returns when the wave has come to the thread's path. */
    unsigned long long (*wait)(shim_wait what, unsigned value, unsigned lane);
    void (*fail)(const char *cause);
    unsigned char *(*global)(unsigned long long address);
    unsigned char *(*shared)(unsigned address);
    /* Gives a variable its address. The dynamic one has a size of 0. */
    unsigned (*place)(const char *variable, unsigned size, unsigned alignment);
} shim_machine;

/* A compiled kernel has one, named shim_entry. It runs a thread to its end. */
typedef void shim_entry_function(shim_machine *machine);

#endif
