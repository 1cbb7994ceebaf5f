/* This goes between a generated source's prelude and its kernel. It has each thread keep track of its path, so that
 * lanes meet only where a wave's would, and it checks addresses. */

struct shim_loop {
    shim_thread *thread = shim::machine->thread;
    unsigned *own = thread->path + thread->depth;

    explicit shim_loop(unsigned line)
    {
        own[0] = line;
        own[1] = 0;
        thread->depth += 2;
    }

    void rejoin(unsigned turn)
    {
        own[1] = turn;
        own[2] = 0;
        shim::wait(0, SHIM_REJOIN);
    }

    bool next_turn()
    {
        rejoin(own[1] + 1);
        return true;
    }

    /* A lane that leaves does nothing more until the others have left. */
    ~shim_loop()
    {
        rejoin(SHIM_PAST_LOOP);
        thread->depth -= 2;
    }
};

/* Reads each argument from where C++ lays it out. */
template <class T> static T shim_argument(unsigned long &end)
{
    T value;
    end = (end + alignof(T) - 1) / alignof(T) * alignof(T) + sizeof(T);
    if (end > shim::machine->argument_bytes)
        shim::machine->fail("the launch has fewer bytes of arguments than the kernel");
    __builtin_memcpy(&value, shim::machine->arguments + end - sizeof(T), sizeof(T));
    return value;
}

template <class... Parameters> static void shim_call(void (*kernel)(Parameters...))
{
    struct in_order {
        in_order(void (*kernel)(Parameters...), Parameters... arguments)
        {
            kernel(arguments...);
        }
    };
    unsigned long end = 0;
    in_order{kernel, shim_argument<Parameters>(end)...};
}

static inline bool shim_at(unsigned line)
{
    shim::machine->thread->path[shim::machine->thread->depth] = line;
    return false;
}

// clang-format off
#define while(condition) for (shim_loop loop(__LINE__); loop.next_turn();)
// clang-format on
#define global shim::machine->global
#define constant global
#define shared shim::machine->shared
#define shared_address(variable) \
    shim::machine->place(#variable, __array_extent(decltype(variable), 0), __alignof__(variable))
/* Each of these is a statement, or all that one assigns. */
#define sync_block shim_at(__LINE__), sync_block
#define keep_loop shim_at(__LINE__), keep_loop
#define sync_warp shim_at(__LINE__), sync_warp
#define ballot shim_at(__LINE__) ? 0 : ballot
#define shuffle shim_at(__LINE__) ? 0 : shuffle
#define shuffle_xor shim_at(__LINE__) ? 0 : shuffle_xor
#define butterfly shim_at(__LINE__) ? 0 : butterfly
#define warp_reduce shim_at(__LINE__) ? 0 : warp_reduce
