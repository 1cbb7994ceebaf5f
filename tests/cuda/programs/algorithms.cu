// Thrust's and CUB's device algorithms, against the standard library's. With any argument it leaves out the sort, whose
// kernel lavapipe takes many seconds to compile.
#include "check.cuh"

#include <algorithm>
#include <cub/device/device_radix_sort.cuh>
#include <numeric>
#include <random>
#include <thrust/device_vector.h>
#include <thrust/scan.h>

int main(int argc, char **)
{
    const int count = 20011;
    ints values(count), expected(count);
    std::minstd_rand random(7);
    std::generate(values.begin(), values.end(), [&] { return int(random() % 20001) - 10000; });
    thrust::device_vector<int> input(values.begin(), values.end()), output(count);

    CHECK(thrust::reduce(input.begin(), input.end()) == std::accumulate(values.begin(), values.end(), 0));

    thrust::inclusive_scan(input.begin(), input.end(), output.begin());
    std::partial_sum(values.begin(), values.end(), expected.begin());
    CHECK(on_host(output.data().get(), count) == expected);

    if (argc > 1)
        return failures;
    size_t bytes;
    void *scratch = nullptr;
    OK(cub::DeviceRadixSort::SortKeys(scratch, bytes, input.data().get(), output.data().get(), count));
    OK(cudaMalloc(&scratch, bytes));
    OK(cub::DeviceRadixSort::SortKeys(scratch, bytes, input.data().get(), output.data().get(), count));
    std::sort(values.begin(), values.end());
    CHECK(on_host(output.data().get(), count) == values);
    return failures;
}
