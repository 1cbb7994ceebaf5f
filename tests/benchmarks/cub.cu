// CUB's device-wide algorithms, for `tools/bench against`. The scans and the sort have enough tiles to look back at
// each other. How long a tile waits depends on the order of waves, so each algorithm runs in several of the virtual
// Radeon's orders.
#include "../cuda/programs/check.cuh"

#include <algorithm>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <numeric>
#include <random>
#include <string>

constexpr int orders = 16;
constexpr int count = 60000;

template <class T> static std::vector<T> random_values()
{
    std::mt19937_64 random(7);
    std::vector<T> values(count);
    std::generate(values.begin(), values.end(), random);
    return values;
}

// `algorithm` takes CUB's scratch space and its size, the input and the output.
template <class T, class Algorithm>
static void run(const char *name, const std::vector<T> &expected, Algorithm algorithm)
{
    T *input = on_device(random_values<T>());
    size_t bytes;
    OK(algorithm(nullptr, bytes, input, input));
    char *scratch = on_device(std::vector<char>(bytes));
    for (int order = 0; order < orders; order++) {
        setenv("RADEON_SEED", std::to_string(order).c_str(), 1);
        T *output = on_device(std::vector<T>(expected.size()));
        OK(algorithm(scratch, bytes, input, output));
        CHECK(on_host(output, expected.size()) == expected);
    }
    std::printf("%s %s\n", failures ? "FAIL" : "ok", name);
    std::fflush(stdout);
}

template <class T> static void reduce_and_scan(const char *reduction, const char *scan)
{
    std::vector<T> sums = random_values<T>();
    std::partial_sum(sums.begin(), sums.end(), sums.begin());
    run<T>(reduction, {sums.back()}, [](void *scratch, size_t &bytes, const T *input, T *output) {
        return cub::DeviceReduce::Sum(scratch, bytes, input, output, count);
    });
    run<T>(scan, sums, [](void *scratch, size_t &bytes, const T *input, T *output) {
        return cub::DeviceScan::InclusiveSum(scratch, bytes, input, output, count);
    });
}

int main()
{
    reduce_and_scan<uint32_t>("reduce, 32 bits", "scan, 32 bits");
    reduce_and_scan<uint64_t>("reduce, 64 bits", "scan, 64 bits");
    std::vector<uint32_t> sorted = random_values<uint32_t>();
    std::sort(sorted.begin(), sorted.end());
    run<uint32_t>("sort", sorted, [](void *scratch, size_t &bytes, const uint32_t *input, uint32_t *output) {
        return cub::DeviceRadixSort::SortKeys(scratch, bytes, input, output, count);
    });
    return failures;
}
