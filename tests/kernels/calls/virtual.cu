// Virtual calls that differ between threads, on objects in local and shared memory and with two bases. Pointers to
// functions and members come from tables, and one kernel leaves an object for another.
// compilers: clang nvcc nvcc-G
// run: -k choose --block 4 out:s32[12]
// expect: s32 9 12 9 12  103 104 103 104  6 16 -3 8
// run: -k create objects=out:u64[4]
// run: -k use @objects out:s32[1]
// expect: s32 30
// skip: portable each kernel there has its own copy of the virtual tables
struct Shape {
    __device__ virtual int area() const = 0;
};

struct Named {
    int tag = 100;
    __device__ virtual int name() const = 0;
    __device__ int plain() const
    {
        return tag + 4;
    }
};

struct Square : Shape {
    int side;
    __device__ explicit Square(int side) : side(side)
    {
    }
    __device__ int area() const override
    {
        return side * side;
    }
};

struct Box : Shape, Named {
    int width;
    __device__ explicit Box(int width) : width(width)
    {
    }
    __device__ int area() const override
    {
        return 4 * width;
    }
    __device__ int name() const override
    {
        return tag + width;
    }
    __device__ static void *operator new(size_t, void *place)
    {
        return place;
    }
};

__device__ int twice(int x)
{
    return 2 * x;
}
__device__ int squared(int x)
{
    return x * x;
}
__device__ int negated(int x)
{
    return -x;
}
__constant__ int (*operations[])(int) = {twice, squared, negated};
__device__ int (Named::*members[])() const = {&Named::name, &Named::plain};

__global__ void choose(int *out)
{
    __shared__ long long room[4][4];
    int id = threadIdx.x;
    Square square(3);
    Box *box = new (room[id]) Box(3);
    const Shape *shapes[] = {&square, box};
    out[id] = shapes[id & 1]->area();
    out[4 + id] = (box->*members[id & 1])();
    out[8 + id] = operations[id % 3](3 + id % 2);
}

__global__ void create(void *place)
{
    new (place) Box(5);
}

__global__ void use(const Box *box, int *out)
{
    *out = box->name() - 95 + static_cast<const Shape *>(box)->area();
}
