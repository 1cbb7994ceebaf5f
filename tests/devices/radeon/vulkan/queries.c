/* Timestamps. */
#include "vulkan/driver.h"

static VkResult create_queries(VkDevice device, const VkQueryPoolCreateInfo *info,
                               const VkAllocationCallbacks *callbacks, VkQueryPool *pool)
{
    if (info->queryType != VK_QUERY_TYPE_TIMESTAMP)
        give_up("the only queries that are modelled are timestamps");
    *pool = allocate(info->queryCount * sizeof(counter));
    return VK_SUCCESS;
}

static void destroy_queries(VkDevice device, VkQueryPool pool, const VkAllocationCallbacks *callbacks)
{
    free(pool);
}

static VkResult read_queries(VkDevice device, VkQueryPool pool, uint32_t first, uint32_t count, size_t size, void *data,
                             VkDeviceSize stride, VkQueryResultFlags flags)
{
    size_t width = flags & VK_QUERY_RESULT_64_BIT ? sizeof(uint64_t) : sizeof(uint32_t);
    VkResult result = VK_SUCCESS;
    for (uint32_t i = 0; i < count; i++) {
        uint64_t stamp;
        if (flags & VK_QUERY_RESULT_WAIT_BIT)
            wait_for_counter(device, stamp_of(pool, first + i), 1);
        if (read_counter(device, stamp_of(pool, first + i), &stamp) != VK_SUCCESS)
            return VK_ERROR_DEVICE_LOST;
        if (stamp)
            memcpy((char *)data + i * stride, &stamp, width);
        else
            result = VK_NOT_READY;
        if (flags & VK_QUERY_RESULT_WITH_AVAILABILITY_BIT)
            memcpy((char *)data + i * stride + width, &(uint64_t){stamp != 0}, width);
    }
    return result;
}

const offered_function query_functions[] = {
    OFFER(CreateQueryPool, create_queries),
    OFFER(DestroyQueryPool, destroy_queries),
    OFFER(GetQueryPoolResults, read_queries),
    {NULL},
};
