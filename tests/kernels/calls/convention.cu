// Arguments and results of every shape cross a call: narrow integers, structures with padding and of odd size, and
// pointers into each space. A callee may change its own copy of a structure, and take its address.
// compilers: clang nvcc clang-O0 nvcc-G
// run: --block 4 in:{s32 random(4 -200 200)} out:f64[20]
// expect: reference
#ifdef HOST_REFERENCE
#define CALLED static
#else
#define CALLED __device__ __noinline__
#endif

struct Padded {
    signed char small;
    double wide;
    short middle[3];
};

struct Odd {
    unsigned char bytes[7];
};

CALLED short narrow(signed char a, unsigned short b, bool negates)
{
    return (short)(negates ? -a - b : a + b);
}

CALLED Padded changed(Padded copy, int index)
{
    copy.middle[index] += copy.small;
    copy.wide *= 2;
    return copy;
}

CALLED Odd reversed(Odd in, float step)
{
    Odd out;
    for (int i = 0; i < 7; i++)
        out.bytes[i] = (unsigned char)(in.bytes[6 - i] + (int)step);
    return out;
}

CALLED void add_to(int &to, const int *from)
{
    to += *from;
}

CALLED void fill(const int *in, double *out, int id, int *elsewhere)
{
    out[0] = narrow((signed char)*in, 65000, id & 1);
    Padded before = {(signed char)*in, 0.5 * id, {1, 2, 3}};
    Padded after = changed(before, id % 3);
    out[1] = after.wide + after.middle[id % 3];
    out[2] = before.wide + before.middle[id % 3];
    out[3] = reversed({{1, 2, 3, 4, 5, 6, (unsigned char)*in}}, 2.5f).bytes[id];
    int own = id;
    *elsewhere = 100;
    add_to(own, in);
    add_to(*elsewhere, &own);
    add_to(own, elsewhere);
    out[4] = own;
}

#ifndef HOST_REFERENCE
__global__ void convention(const int *in, double *out)
{
    __shared__ int cells[4];
    fill(in + threadIdx.x, out + 5 * threadIdx.x, threadIdx.x, cells + threadIdx.x);
}
#else
static void convention(const int *in, double *out)
{
    for (int id = 0, cell; id < 4; id++)
        fill(in + id, out + 5 * id, id, &cell);
}
REFERENCE(convention)
#endif
