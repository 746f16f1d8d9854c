// Chapter 03 in C: square an array of numbers on the GPU, and check the result.
//
//   glslc --target-env=vulkan1.2 square.comp -o square.spv
//   cc square.c -lvulkan -o square
//   ./square [--count N] [--device TEXT]

#include <inttypes.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vulkan.h>

static void fail(const char *format, ...) {
    va_list values;
    va_start(values, format);
    vfprintf(stderr, format, values);
    va_end(values);
    fputc('\n', stderr);
    exit(EXIT_FAILURE);  // the system takes back all that a process has made
}

#define CHECK(call)                                                              \
    do {                                                                         \
        VkResult result = (call);                                                \
        if (result != VK_SUCCESS)                                                \
            fail("Line %d: %s returned %d.", __LINE__, #call, (int)result);      \
    } while (false)

static void *allocate(size_t count, size_t size) {
    void *memory = calloc(count ? count : 1, size);
    if (!memory) fail("The computer is out of memory.");
    return memory;
}

static const char *const VALIDATION_LAYER = "VK_LAYER_KHRONOS_validation";
static int problems = 0;

static VKAPI_ATTR VkBool32 VKAPI_CALL on_message(
    VkDebugUtilsMessageSeverityFlagBitsEXT severity, VkDebugUtilsMessageTypeFlagsEXT kinds,
    const VkDebugUtilsMessengerCallbackDataEXT *data, void *user_data) {
    (void)severity, (void)kinds, (void)user_data;  // unused, on purpose
    fprintf(stderr, "Validation: %s\n", data->pMessage);
    problems++;
    return VK_FALSE;  // let the call go ahead, as it would without the layer
}

static const VkDebugUtilsMessengerCreateInfoEXT MESSENGER = {
    .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
    .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
                       VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
    .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
    .pfnUserCallback = on_message,
};

static VkDebugUtilsMessengerEXT create_messenger(VkInstance instance) {
    PFN_vkCreateDebugUtilsMessengerEXT create = (PFN_vkCreateDebugUtilsMessengerEXT)
        vkGetInstanceProcAddr(instance, "vkCreateDebugUtilsMessengerEXT");
    VkDebugUtilsMessengerEXT messenger;
    CHECK(create(instance, &MESSENGER, NULL, &messenger));
    return messenger;
}

static void destroy_messenger(VkInstance instance, VkDebugUtilsMessengerEXT messenger) {
    PFN_vkDestroyDebugUtilsMessengerEXT destroy = (PFN_vkDestroyDebugUtilsMessengerEXT)
        vkGetInstanceProcAddr(instance, "vkDestroyDebugUtilsMessengerEXT");
    destroy(instance, messenger, NULL);
}

static bool has_layer(const char *name) {
    uint32_t count;
    CHECK(vkEnumerateInstanceLayerProperties(&count, NULL));
    VkLayerProperties *layers = allocate(count, sizeof *layers);
    CHECK(vkEnumerateInstanceLayerProperties(&count, layers));
    bool found = false;
    for (uint32_t i = 0; i < count; i++) found |= strcmp(layers[i].layerName, name) == 0;
    free(layers);
    return found;
}

static bool instance_offers(const char *name) {
    uint32_t count;
    CHECK(vkEnumerateInstanceExtensionProperties(NULL, &count, NULL));
    VkExtensionProperties *offered = allocate(count, sizeof *offered);
    CHECK(vkEnumerateInstanceExtensionProperties(NULL, &count, offered));
    bool found = false;
    for (uint32_t i = 0; i < count; i++) found |= strcmp(offered[i].extensionName, name) == 0;
    free(offered);
    return found;
}

static VkInstance create_instance(bool validate) {
    uint32_t version;
    CHECK(vkEnumerateInstanceVersion(&version));
    if (version < VK_API_VERSION_1_3)
        fail("The Vulkan loader is older than 1.3. Update your graphics driver.");
    const char *extensions[3];
    VkApplicationInfo application = {
        .sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
        .pApplicationName = "vksteps",
        .apiVersion = VK_API_VERSION_1_3,
    };
    VkInstanceCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
        .pApplicationInfo = &application,
        .ppEnabledExtensionNames = extensions,
    };
    if (instance_offers("VK_KHR_portability_enumeration")) {
        extensions[info.enabledExtensionCount++] = "VK_KHR_portability_enumeration";
        info.flags = VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR;
    }
    // Out here, and not inside the `if`: they have to exist until the call has returned.
    VkValidationFeatureEnableEXT checks[] = {
        VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT,
    };
    VkValidationFeaturesEXT chain = {
        .sType = VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT,
        .pNext = &MESSENGER,
        .enabledValidationFeatureCount = 1,
        .pEnabledValidationFeatures = checks,
    };
    if (validate) {
        extensions[info.enabledExtensionCount++] = "VK_EXT_debug_utils";
        extensions[info.enabledExtensionCount++] = "VK_EXT_validation_features";
        info.enabledLayerCount = 1;
        info.ppEnabledLayerNames = &VALIDATION_LAYER;
        info.pNext = &chain;
    }
    VkInstance instance;
    CHECK(vkCreateInstance(&info, NULL, &instance));
    return instance;
}

// The first family that can do this work, or -1.
static int find_queue_family(VkPhysicalDevice physical, VkQueueFlags work) {
    uint32_t count;
    vkGetPhysicalDeviceQueueFamilyProperties(physical, &count, NULL);
    VkQueueFamilyProperties *families = allocate(count, sizeof *families);
    vkGetPhysicalDeviceQueueFamilyProperties(physical, &count, families);
    int found = -1;
    for (uint32_t i = 0; i < count && found < 0; i++)
        if ((families[i].queueFlags & work) == work) found = (int)i;
    free(families);
    return found;
}

static bool device_offers(VkPhysicalDevice physical, const char *name) {
    uint32_t count;
    CHECK(vkEnumerateDeviceExtensionProperties(physical, NULL, &count, NULL));
    VkExtensionProperties *offered = allocate(count, sizeof *offered);
    CHECK(vkEnumerateDeviceExtensionProperties(physical, NULL, &count, offered));
    bool found = false;
    for (uint32_t i = 0; i < count; i++) found |= strcmp(offered[i].extensionName, name) == 0;
    free(offered);
    return found;
}

static int score(VkPhysicalDeviceType type) {
    switch (type) {
        case VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU: return 5;
        case VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU: return 4;
        case VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU: return 3;
        case VK_PHYSICAL_DEVICE_TYPE_CPU: return 2;
        default: return 1;
    }
}

// The best suitable device whose name holds `wanted`.
static VkPhysicalDevice choose_device(VkInstance instance, const char *wanted, VkQueueFlags work) {
    uint32_t count, best = 0;
    CHECK(vkEnumeratePhysicalDevices(instance, &count, NULL));
    VkPhysicalDevice *all = allocate(count, sizeof *all);
    CHECK(vkEnumeratePhysicalDevices(instance, &count, all));
    VkPhysicalDeviceProperties properties;
    int best_score = 0;
    for (uint32_t i = 0; i < count; i++) {
        vkGetPhysicalDeviceProperties(all[i], &properties);
        bool suits = properties.apiVersion >= VK_API_VERSION_1_3 &&
                     find_queue_family(all[i], work) >= 0 && strstr(properties.deviceName, wanted);
        if (suits && score(properties.deviceType) > best_score) {
            best = i;
            best_score = score(properties.deviceType);
        }
    }
    if (!best_score) fail("No Vulkan 1.3 device that can compute has \"%s\" in its name.", wanted);
    VkPhysicalDevice physical = all[best];
    free(all);
    vkGetPhysicalDeviceProperties(physical, &properties);
    printf("Using device %" PRIu32 ": %s\n", best, properties.deviceName);
    return physical;
}

typedef struct Gpu {
    VkPhysicalDevice physical;
    VkPhysicalDeviceLimits limits;
    VkDevice device;
    uint32_t family;
    VkQueue queue;
} Gpu;

static Gpu create_device(VkPhysicalDevice physical, uint32_t family, const void *features) {
    const char *subset = "VK_KHR_portability_subset";
    float priority = 1.0f;
    VkDeviceQueueCreateInfo queue = {
        .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
        .queueFamilyIndex = family,
        .queueCount = 1,
        .pQueuePriorities = &priority,
    };
    VkDeviceCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
        .pNext = features,
        .queueCreateInfoCount = 1,
        .pQueueCreateInfos = &queue,
        .enabledExtensionCount = device_offers(physical, subset) ? 1 : 0,
        .ppEnabledExtensionNames = &subset,
    };
    VkPhysicalDeviceProperties properties;
    vkGetPhysicalDeviceProperties(physical, &properties);
    Gpu gpu = {.physical = physical, .limits = properties.limits, .family = family};
    CHECK(vkCreateDevice(physical, &info, NULL, &gpu.device));
    vkGetDeviceQueue(gpu.device, family, 0, &gpu.queue);
    return gpu;
}

// An allowed memory type with all these flags, or -1.
static int find_memory_type(const Gpu *gpu, VkMemoryRequirements needs, VkFlags flags) {
    VkPhysicalDeviceMemoryProperties memory;
    vkGetPhysicalDeviceMemoryProperties(gpu->physical, &memory);
    for (uint32_t i = 0; i < memory.memoryTypeCount; i++) {
        VkMemoryType kind = memory.memoryTypes[i];
        bool allowed = needs.memoryTypeBits & (1u << i);
        bool fits = needs.size <= memory.memoryHeaps[kind.heapIndex].size;
        if (allowed && fits && (kind.propertyFlags & flags) == flags) return (int)i;
    }
    return -1;
}

typedef struct Buffer {
    VkBuffer handle;
    VkDeviceMemory memory;
    void *data;  // the buffer's own bytes: valid until its memory is freed
} Buffer;

static Buffer create_buffer(const Gpu *gpu, VkDeviceSize size, VkBufferUsageFlags usage) {
    Buffer buffer;
    VkBufferCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
        .size = size,
        .usage = usage,
    };
    CHECK(vkCreateBuffer(gpu->device, &info, NULL, &buffer.handle));
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(gpu->device, buffer.handle, &needs);
    VkFlags coherent = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    int type = find_memory_type(gpu, needs, coherent | VK_MEMORY_PROPERTY_HOST_CACHED_BIT);
    if (type < 0) type = find_memory_type(gpu, needs, coherent);
    if (type < 0) fail("This device has no suitable memory for %" PRIu64 " bytes.", needs.size);
    VkMemoryAllocateInfo memory_info = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
        .allocationSize = needs.size,
        .memoryTypeIndex = (uint32_t)type,
    };
    CHECK(vkAllocateMemory(gpu->device, &memory_info, NULL, &buffer.memory));
    CHECK(vkBindBufferMemory(gpu->device, buffer.handle, buffer.memory, 0));
    CHECK(vkMapMemory(gpu->device, buffer.memory, 0, size, 0, &buffer.data));
    return buffer;
}

typedef struct Commands {
    VkCommandPool pool;
    VkCommandBuffer buffer;
} Commands;

static Commands begin_commands(const Gpu *gpu) {
    Commands commands;
    VkCommandPoolCreateInfo pool_info = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
        .queueFamilyIndex = gpu->family,
    };
    CHECK(vkCreateCommandPool(gpu->device, &pool_info, NULL, &commands.pool));
    VkCommandBufferAllocateInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
        .commandPool = commands.pool,
        .commandBufferCount = 1,
    };
    CHECK(vkAllocateCommandBuffers(gpu->device, &info, &commands.buffer));
    VkCommandBufferBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    CHECK(vkBeginCommandBuffer(commands.buffer, &begin));
    return commands;
}

// Run what has been recorded, and wait until it is done.
static void finish_commands(const Gpu *gpu, Commands commands) {
    CHECK(vkEndCommandBuffer(commands.buffer));
    VkFenceCreateInfo fence_info = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    VkFence fence;
    CHECK(vkCreateFence(gpu->device, &fence_info, NULL, &fence));
    VkCommandBufferSubmitInfo buffer = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_SUBMIT_INFO,
        .commandBuffer = commands.buffer,
    };
    VkSubmitInfo2 info = {
        .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO_2,
        .commandBufferInfoCount = 1,
        .pCommandBufferInfos = &buffer,
    };
    CHECK(vkQueueSubmit2(gpu->queue, 1, &info, fence));
    uint64_t timeout = 30 * UINT64_C(1000000000);  // nanoseconds
    CHECK(vkWaitForFences(gpu->device, 1, &fence, VK_TRUE, timeout));
    vkDestroyFence(gpu->device, fence, NULL);
    vkDestroyCommandPool(gpu->device, commands.pool, NULL);  // frees its buffer too
}

static void barrier_to_host(VkCommandBuffer commands, VkBuffer buffer) {
    VkBufferMemoryBarrier2 barrier = {
        .sType = VK_STRUCTURE_TYPE_BUFFER_MEMORY_BARRIER_2,
        .srcStageMask = VK_PIPELINE_STAGE_2_COMPUTE_SHADER_BIT,
        .srcAccessMask = VK_ACCESS_2_SHADER_WRITE_BIT,
        .dstStageMask = VK_PIPELINE_STAGE_2_HOST_BIT,
        .dstAccessMask = VK_ACCESS_2_HOST_READ_BIT,
        .buffer = buffer,
        .size = VK_WHOLE_SIZE,
    };
    VkDependencyInfo info = {
        .sType = VK_STRUCTURE_TYPE_DEPENDENCY_INFO,
        .bufferMemoryBarrierCount = 1,
        .pBufferMemoryBarriers = &barrier,
    };
    vkCmdPipelineBarrier2(commands, &info);
}

typedef struct Descriptors {
    VkDescriptorSetLayout layout;
    VkDescriptorPool pool;
    VkDescriptorSet set;
} Descriptors;

// A set with this buffer at binding 0.
static Descriptors create_descriptors(const Gpu *gpu, VkBuffer buffer) {
    Descriptors made;
    VkDescriptorType kind = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
    VkDescriptorSetLayoutBinding binding = {
        .binding = 0,
        .descriptorType = kind,
        .descriptorCount = 1,
        .stageFlags = VK_SHADER_STAGE_COMPUTE_BIT,
    };
    VkDescriptorSetLayoutCreateInfo layout_info = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
        .bindingCount = 1,
        .pBindings = &binding,
    };
    CHECK(vkCreateDescriptorSetLayout(gpu->device, &layout_info, NULL, &made.layout));
    VkDescriptorPoolSize size = {.type = kind, .descriptorCount = 1};
    VkDescriptorPoolCreateInfo pool_info = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
        .maxSets = 1,
        .poolSizeCount = 1,
        .pPoolSizes = &size,
    };
    CHECK(vkCreateDescriptorPool(gpu->device, &pool_info, NULL, &made.pool));
    VkDescriptorSetAllocateInfo info = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
        .descriptorPool = made.pool,
        .descriptorSetCount = 1,
        .pSetLayouts = &made.layout,
    };
    CHECK(vkAllocateDescriptorSets(gpu->device, &info, &made.set));
    VkDescriptorBufferInfo whole = {.buffer = buffer, .range = VK_WHOLE_SIZE};
    VkWriteDescriptorSet write = {
        .sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
        .dstSet = made.set,
        .dstBinding = 0,
        .descriptorCount = 1,
        .descriptorType = kind,
        .pBufferInfo = &whole,
    };
    vkUpdateDescriptorSets(gpu->device, 1, &write, 0, NULL);
    return made;
}

static VkShaderModule load_shader(const Gpu *gpu, const char *path) {
    FILE *file = fopen(path, "rb");  // without the b, Windows would change some bytes
    if (!file) fail("Cannot open %s. Compile the shader with glslc first.", path);
    long size = fseek(file, 0, SEEK_END) == 0 ? ftell(file) : 0;
    rewind(file);
    size_t words = size > 0 && size % 4 == 0 ? (size_t)size / 4 : 0;
    uint32_t *code = allocate(words, sizeof *code);
    if (fread(code, sizeof *code, words, file) != words || code[0] != 0x07230203)
        fail("%s is not SPIR-V.", path);  // which always starts with that number
    fclose(file);
    VkShaderModuleCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
        .codeSize = words * sizeof *code,  // in bytes, though it points to words
        .pCode = code,
    };
    VkShaderModule module;
    CHECK(vkCreateShaderModule(gpu->device, &info, NULL, &module));
    free(code);
    return module;
}

static VkPipeline create_compute_pipeline(const Gpu *gpu, VkPipelineLayout layout) {
    VkShaderModule module = load_shader(gpu, "square.spv");
    VkComputePipelineCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {
            .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
            .stage = VK_SHADER_STAGE_COMPUTE_BIT,
            .module = module,
            .pName = "main",
        },
        .layout = layout,
    };
    VkPipeline pipeline;
    CHECK(vkCreateComputePipelines(gpu->device, VK_NULL_HANDLE, 1, &info, NULL, &pipeline));
    vkDestroyShaderModule(gpu->device, module, NULL);  // the pipeline no longer needs it
    return pipeline;
}

static void square(const Gpu *gpu, VkBuffer buffer, uint32_t count) {
    Descriptors descriptors = create_descriptors(gpu, buffer);
    VkPipelineLayoutCreateInfo layout_info = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
        .setLayoutCount = 1,
        .pSetLayouts = &descriptors.layout,
    };
    VkPipelineLayout layout;
    CHECK(vkCreatePipelineLayout(gpu->device, &layout_info, NULL, &layout));
    VkPipeline pipeline = create_compute_pipeline(gpu, layout);
    uint32_t groups = (count + 63) / 64;
    uint32_t most = gpu->limits.maxComputeWorkGroupCount[0];
    VkPipelineBindPoint compute = VK_PIPELINE_BIND_POINT_COMPUTE;
    Commands commands = begin_commands(gpu);
    vkCmdBindPipeline(commands.buffer, compute, pipeline);
    vkCmdBindDescriptorSets(commands.buffer, compute, layout, 0, 1, &descriptors.set, 0, NULL);
    vkCmdDispatch(commands.buffer, groups < most ? groups : most, 1, 1);
    barrier_to_host(commands.buffer, buffer);
    finish_commands(gpu, commands);
    vkDestroyPipeline(gpu->device, pipeline, NULL);
    vkDestroyPipelineLayout(gpu->device, layout, NULL);
    vkDestroyDescriptorPool(gpu->device, descriptors.pool, NULL);  // frees the set too
    vkDestroyDescriptorSetLayout(gpu->device, descriptors.layout, NULL);
}

typedef struct Arguments {
    const char *device;
    uint32_t count;
} Arguments;

static Arguments parse_arguments(int argc, char **argv) {
    Arguments args = {.device = "", .count = 10000};
    for (int i = 1; i < argc; i += 2) {
        if (i + 1 < argc && strcmp(argv[i], "--device") == 0) {
            args.device = argv[i + 1];
        } else if (i + 1 < argc && strcmp(argv[i], "--count") == 0) {
            char *rest;
            long long count = strtoll(argv[i + 1], &rest, 10);
            if (*rest || count < 1) fail("--count takes a whole number of 1 or more.");
            args.count = count < UINT32_MAX ? (uint32_t)count : UINT32_MAX;
        } else {
            fail("Usage: square [--count N] [--device TEXT]");
        }
    }
    return args;
}

int main(int argc, char **argv) {
    Arguments args = parse_arguments(argc, argv);
    bool validate = has_layer(VALIDATION_LAYER);
    if (!validate) fputs("Notice: the validation layer was not found.\n", stderr);
    VkInstance instance = create_instance(validate);
    VkDebugUtilsMessengerEXT messenger = validate ? create_messenger(instance) : VK_NULL_HANDLE;
    VkPhysicalDevice physical = choose_device(instance, args.device, VK_QUEUE_COMPUTE_BIT);
    uint32_t family = (uint32_t)find_queue_family(physical, VK_QUEUE_COMPUTE_BIT);
    VkPhysicalDeviceVulkan13Features features = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES,
        .synchronization2 = VK_TRUE,
    };
    Gpu gpu = create_device(physical, family, &features);
    uint32_t range = gpu.limits.maxStorageBufferRange;
    uint32_t gibibyte = 1024 * 1024 * 1024;
    uint32_t limit = (range < gibibyte ? range : gibibyte) / 4;
    if (args.count > limit) fail("--count is too large: the limit is %" PRIu32 ".", limit);
    Buffer buffer = create_buffer(&gpu, args.count * 4, VK_BUFFER_USAGE_STORAGE_BUFFER_BIT);
    uint32_t *values = buffer.data;
    for (uint32_t i = 0; i < args.count; i++) values[i] = i + 1;
    square(&gpu, buffer.handle, args.count);
    printf("The last number in the buffer is %" PRIu32 "\n", values[args.count - 1]);
    uint32_t wrong = 0;
    for (uint32_t i = 0; i < args.count; i++) wrong += values[i] != (i + 1) * (i + 1);
    vkFreeMemory(gpu.device, buffer.memory, NULL);  // from here on, `values` points at nothing
    vkDestroyBuffer(gpu.device, buffer.handle, NULL);
    vkDestroyDevice(gpu.device, NULL);
    if (validate) destroy_messenger(instance, messenger);
    vkDestroyInstance(instance, NULL);
    if (problems) fail("The validation layer reported %d problem(s).", problems);
    if (wrong) fail("%" PRIu32 " results differ from the CPU's.", wrong);
    printf("All %" PRIu32 " results match the CPU's\n", args.count);
    return EXIT_SUCCESS;
}
