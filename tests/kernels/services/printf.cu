// printf formats as C's does, takes strings from every space, and gives the number of its arguments. Drivers inline
// each call, so there are few, with many conversions each.
// run: -k numbers s32:-42 u64:0xfedcba9876543210 f32:1.5 out:4
// prints: -42|  -42|-42  |-0042|4294967254|ffffffd6|0xff|17
// prints: -42 18364758544493064720 fedcba9876543210 -81985529216486896 16 12816
// prints: 1.500000 1.50e+00 1.5 +1.5 0x1.8p+0 A (nil) 100%
// prints: [   -42] [-42   ] [1.500]
// expect: s32 27
// run: -k strings in:{u8 103 108 111 98 97 108 0} s32:2
// prints: literal global shared local (null)
// prints: [lo] [  glo] [abc] [global]
// run: -k wrong_formats
// prints: %n %y 7 %99999999999d 9 %
extern "C" __global__ void numbers(int small, unsigned long long wide, float real, int *count)
{
    *count = printf("%d|%5d|%-5d|%05i|%u|%x|%#x|%o\n"
                    "%d %llu %llx %lld %hhu %hd\n"
                    "%f %.2e %g %+.1f %a %c %p 100%%\n"
                    "[%*d] [%*d] [%.*f]\n",
                    small, small, small, small, small, small, 255, 15, small, wide, wide, (long long)wide,
                    (unsigned char)wide, (short)wide, real, real, real, real, real, 'A', (void *)0, 6, small, -6, small,
                    3, real);
}

extern "C" __global__ void strings(const char *global, int two)
{
    __shared__ char shared[8];
    char local[8];
    char unterminated[3];
    for (int i = 0; i < 3 * two + 1; i++)
        shared[i] = "shared"[i];
    for (int i = 0; i < 3 * two; i++)
        local[i] = "local"[i];
    for (int i = 0; i <= two; i++)
        unterminated[i] = 'a' + i;
    printf("%s %s %s %s %s\n[%.*s] [%5.3s] [%.3s] [%.*s]\n", "literal", global, shared, local,
           two == 2 ? nullptr : global, two, local, global, unterminated, -two, global);
}

__device__ char wrong[] = "%n %y %d %99999999999d %d %\n";

extern "C" __global__ void wrong_formats()
{
    printf(wrong, (void *)0, 7, 8, 9);
}
