// Each test program exits with the number of its checks that failed.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <vector>

inline int failures;

inline void check_at(bool holds, const char *text, const char *file, int line)
{
    if (!holds) {
        std::printf("%s:%d: this does not hold: %s\n", file, line, text);
        failures++;
    }
}

inline void expect_at(int result, int expected, const char *text, const char *file, int line)
{
    if (result != expected) {
        std::printf("%s:%d: expected %d, found %d: %s\n", file, line, expected, result, text);
        failures++;
    }
}

#define CHECK(...) check_at((__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)
#define EXPECT(expected, ...) expect_at((__VA_ARGS__), expected, #__VA_ARGS__, __FILE__, __LINE__)
#define OK(...) EXPECT(0, __VA_ARGS__)

#ifdef __CUDACC__
template <class T> T *on_device(const std::vector<T> &values)
{
    T *memory = nullptr;
    OK(cudaMalloc(&memory, values.size() * sizeof(T)));
    OK(cudaMemcpy(memory, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
    return memory;
}

template <class T> std::vector<T> on_host(const T *memory, size_t count)
{
    std::vector<T> values(count);
    OK(cudaMemcpy(values.data(), memory, count * sizeof(T), cudaMemcpyDeviceToHost));
    return values;
}

using ints = std::vector<int>;

inline int attribute(cudaDeviceAttr which)
{
    int value = 0;
    OK(cudaDeviceGetAttribute(&value, which, 0));
    return value;
}

// Makes the value a record of the order in which the launches ran.
static __global__ void append(int *value, int digit)
{
    *value = *value * 10 + digit;
}
#endif
