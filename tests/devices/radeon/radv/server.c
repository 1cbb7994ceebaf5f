/* The compile server, which runs under the script under-shim. */
#include "radv/server.h"

#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define MATRIX_PROPERTIES_STRUCTURE ((VkStructureType)1000506001)

static driver open_driver(void)
{
    void *library = dlopen("libvulkan_radeon.so", RTLD_NOW);
    if (!library)
        give_up("%s", dlerror());
    PFN_vkGetInstanceProcAddr find = (PFN_vkGetInstanceProcAddr)dlsym(library, "vk_icdGetInstanceProcAddr");
    VkApplicationInfo application = {VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_3};
    VkInstanceCreateInfo info = {VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application};
    VkInstance instance;
    REQUIRE(((PFN_vkCreateInstance)find(NULL, "vkCreateInstance"))(&info, NULL, &instance));
    driver radv = {0};
#define FIND(name) radv.name = (PFN_vk##name)find(instance, "vk" #name);
    DRIVER_FUNCTIONS(FIND)
#undef FIND
    radv.list_matrices =
        (__typeof__(radv.list_matrices))find(instance, "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR");
    uint32_t count = 1;
    REQUIRE(radv.EnumeratePhysicalDevices(instance, &count, &radv.physical));
    if (!count)
        give_up("RADV finds no device behind the DRM shim");
    return radv;
}

/* Returns whether they include cooperative matrices. */
static bool send_extensions(const driver *radv)
{
    uint32_t count = 0;
    REQUIRE(radv->EnumerateDeviceExtensionProperties(radv->physical, NULL, &count, NULL));
    VkExtensionProperties *extensions = allocate(count * sizeof *extensions);
    REQUIRE(radv->EnumerateDeviceExtensionProperties(radv->physical, NULL, &count, extensions));
    send_part(CLIENT, extensions, count * sizeof *extensions);
    bool has_matrices = false;
    for (uint32_t i = 0; i < count; i++)
        has_matrices |= !strcmp(extensions[i].extensionName, "VK_KHR_cooperative_matrix");
    free(extensions);
    return has_matrices;
}

static void serve_description(const driver *radv)
{
    device_description description = {0};
    radv->GetPhysicalDeviceProperties(radv->physical, &description.properties);
    radv->GetPhysicalDeviceFeatures(radv->physical, &description.features);
    radv->GetPhysicalDeviceMemoryProperties(radv->physical, &description.memory);
    send_part(CLIENT, &description, sizeof description);

    uint32_t count = 0;
    if (send_extensions(radv))
        REQUIRE(radv->list_matrices(radv->physical, &count, NULL));
    matrix_properties *matrices = allocate(count * sizeof *matrices);
    for (uint32_t i = 0; i < count; i++)
        matrices[i].sType = MATRIX_PROPERTIES_STRUCTURE;
    if (count)
        REQUIRE(radv->list_matrices(radv->physical, &count, matrices));
    send_part(CLIENT, matrices, count * sizeof *matrices);
    free(matrices);
}

/* A byte that comes out the same over two backgrounds was written. */
static void serve_structure(const driver *radv, request_kind kind)
{
    VkStructureType type;
    if (!receive_fixed_part(CLIENT, &type, sizeof type))
        return;
    union {
        VkBaseOutStructure header;
        uint8_t bytes[STRUCTURE_CAPACITY];
    } trials[2];
    for (int i = 0; i < 2; i++) {
        memset(&trials[i], -i, sizeof trials[i]);
        trials[i].header = (VkBaseOutStructure){type};
        VkPhysicalDeviceFeatures2 features = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &trials[i]};
        VkPhysicalDeviceProperties2 properties = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &trials[i]};
        if (kind == REQUEST_FEATURES)
            radv->GetPhysicalDeviceFeatures2(radv->physical, &features);
        else
            radv->GetPhysicalDeviceProperties2(radv->physical, &properties);
    }
    structure_contents contents = {0};
    for (size_t i = sizeof(VkBaseOutStructure); i < STRUCTURE_CAPACITY; i++) {
        contents.bytes[i] = trials[0].bytes[i];
        contents.is_written[i] = trials[0].bytes[i] == trials[1].bytes[i];
    }
    send_part(CLIENT, &contents, sizeof contents);
}

/* A long compile must not outlast its client. */
static void *watch_client(void *unused)
{
    (void)unused;
    while (poll(&(struct pollfd){CLIENT, POLLRDHUP}, 1, -1) <= 0)
        continue;
    _Exit(EXIT_SUCCESS);
}

int main(void)
{
    pthread_create(&(pthread_t){0}, NULL, watch_client, NULL);
    driver radv = open_driver();
    for (request_kind kind; receive_fixed_part(CLIENT, &kind, sizeof kind);) {
        if (kind == REQUEST_DESCRIPTION)
            serve_description(&radv);
        else if (kind == REQUEST_COMPILE)
            serve_compile(&radv);
        else
            serve_structure(&radv, kind);
    }
    _Exit(EXIT_SUCCESS);
}
