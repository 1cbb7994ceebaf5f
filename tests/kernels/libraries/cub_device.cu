// The kernels of CUB's device-wide reduction, scan and radix sort, launched as CUB 3 launches them for sm_75.
// compilers: nvcc
// only: O2 these are the largest kernels of the suite, and without optimisation a driver takes minutes over them
// environment: LP_NUM_THREADS=1
//
// A tile of the reduction has 4,096 items. The structure tells each block its share.
// run: -k DeviceReduceKernel --grid 2 --block 256 in:{u32 1..5000} out:u32[2] u32:5000 {u32 0*5 5000 2 0*3} u8:0 u8:0
// expect: u32 8390656 4111844
//
// A tile of the scan has 1,920 items, and each looks back at those before it.
// run: -k DeviceScanInitKernel --block 128 tiles=out:u64[35] s32:3
// run: -k DeviceScanKernel --grid 3 --block 128 in:{u32 3*5000} out:u32[5000] @tiles s32:0 u8:0 u8:0 u32:5000
// expect: u32 3..15000:3
//
// run: -k DeviceRadixSortSingleTileKernel --block 256 in:{u32 999..0} out:u32[1000] u64:0 u64:0 u32:1000 s32:0 s32:12 u8:0
// expect: u32 0..999
//
// Two passes of 8 bits over two tiles.
// run: -k DeviceRadixSortHistogramKernel --grid 2 --block 256 bins=out:u32[512] keys=in:{u32 9999..0} u32:10000 s32:0 s32:16 u8:0
// run: -k DeviceRadixSortExclusiveSumKernel --grid 2 --block 256 @bins
// run: -k DeviceRadixSortOnesweepKernel --grid 2 --block 256 first=out:s32[512] tickets=out:s32[2] u64:0 @bins half=out:u32[10000] @keys u64:0 u64:0 s32:10000 s32:0 s32:8 u8:0
// run: -k DeviceRadixSortOnesweepKernel --grid 2 --block 256 second=out:s32[512] @tickets+4 u64:0 @bins+1024 out:u32[10000] @half u64:0 u64:0 s32:10000 s32:8 s32:8 u8:0
// expect: u32 ?*512 0..9999
//
// For the time that translating takes:
// bench: -k RadixSortSingleTile --block 256
// bench: -k RadixSortHistogram --block 256
// bench: -k RadixSortOnesweep --block 256
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>

void instantiate(void *scratch, size_t &bytes, const unsigned *in, unsigned *out, int count)
{
    cub::DeviceReduce::Sum(scratch, bytes, in, out, count);
    cub::DeviceScan::InclusiveSum(scratch, bytes, in, out, count);
    cub::DeviceRadixSort::SortKeys(scratch, bytes, in, out, count);
}
