"""Extensions work through the binding, on the real driver."""

from textwrap import dedent, indent

from checks import assert_clean

START = """
from contextlib import ExitStack
import numpy as np
from vkbase.commands import run_commands
from vkbase.device import create_device
from vkbase.instance import create_instance
from vkbase.memory import find_memory_type
from vkbase.pipelines import create_pipeline_layout, create_shader_stage
from vksteps import support
import vulkan as vk

def open_device(extensions, features=None):
    features = vk.VkPhysicalDeviceVulkan12Features(pNext=features, bufferDeviceAddress=True)
    features = vk.VkPhysicalDeviceVulkan13Features(
        pNext=features, synchronization2=True, dynamicRendering=True)
    return create_device(stack, physical, 0, extensions, features)

def look_up(name):
    return vk.vkGetDeviceProcAddr(gpu.device, name)

def make(kind, info):
    made = look_up(f"vkCreate{kind}")(gpu.device, info)
    stack.callback(look_up(f"vkDestroy{kind}"), gpu.device, made)
    return made

def allocate(needs, chain):
    index = find_memory_type(gpu, needs, [vk.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT])
    info = vk.VkMemoryAllocateInfo(pNext=chain, allocationSize=needs.size, memoryTypeIndex=index)
    memory = vk.vkAllocateMemory(gpu.device, info)
    stack.callback(vk.vkFreeMemory, gpu.device, memory)
    return memory, np.frombuffer(vk.vkMapMemory(gpu.device, memory, 0, needs.size, 0), np.uint8)

def share(data, usage):
    '''Return a buffer that holds these bytes, its address, and a view of it.'''
    usage |= vk.VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT
    buffer = make("Buffer", vk.VkBufferCreateInfo(size=len(data), usage=usage))
    chain = vk.VkMemoryAllocateFlagsInfo(flags=vk.VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT)
    memory, view = allocate(vk.vkGetBufferMemoryRequirements(gpu.device, buffer), chain)
    vk.vkBindBufferMemory(gpu.device, buffer, memory, 0)
    view[: len(data)] = np.frombuffer(data, np.uint8)
    info = vk.VkBufferDeviceAddressInfo(buffer=buffer)
    return buffer, vk.vkGetBufferDeviceAddress(gpu.device, info), view[: len(data)]

def stage(bit, name):
    return create_shader_stage(stack, gpu, bit, support.compile_shader(name))

def barrier(commands):
    stages, memory = vk.VK_PIPELINE_STAGE_2_ALL_COMMANDS_BIT, vk.VK_ACCESS_2_MEMORY_WRITE_BIT
    everything = vk.VkMemoryBarrier2(
        srcStageMask=stages, srcAccessMask=memory, dstStageMask=stages,
        dstAccessMask=memory | vk.VK_ACCESS_2_MEMORY_READ_BIT)
    vk.vkCmdPipelineBarrier2(commands, vk.VkDependencyInfo(pMemoryBarriers=[everything]))

with support.explain_failures(), ExitStack() as stack:
    instance = create_instance(stack, [])
    physical = vk.vkEnumeratePhysicalDevices(instance)[0]
"""


def run_clean(run_code, body, **shaders):
    files = {f"shaders/a.{suffix}": dedent(text).lstrip() for suffix, text in shaders.items()}
    run = run_code({"main.py": START + indent(dedent(body), "    "), **files})
    assert_clean(run)
    return run


def test_rays_hit_a_triangle(run_code):
    body = """
    names = ["acceleration_structure", "deferred_host_operations", "ray_tracing_pipeline"]
    features = vk.VkPhysicalDeviceAccelerationStructureFeaturesKHR(
        pNext=vk.VkPhysicalDeviceRayTracingPipelineFeaturesKHR(rayTracingPipeline=True),
        accelerationStructure=True)
    gpu = open_device([f"VK_KHR_{name}" for name in names], features)

    def as_input(data):
        usage = vk.VK_BUFFER_USAGE_ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_BIT_KHR
        return vk.VkDeviceOrHostAddressConstKHR(deviceAddress=share(data, usage)[1])

    def build(level, kind, **data):
        geometry = vk.VkAccelerationStructureGeometryKHR(
            geometryType=kind, geometry=vk.VkAccelerationStructureGeometryDataKHR(**data))
        info = vk.VkAccelerationStructureBuildGeometryInfoKHR(type=level, pGeometries=[geometry])
        on_device = vk.VK_ACCELERATION_STRUCTURE_BUILD_TYPE_DEVICE_KHR
        sizes = look_up("vkGetAccelerationStructureBuildSizesKHR")(gpu.device, on_device, info, [1])
        size = sizes.accelerationStructureSize
        room = share(bytes(size), vk.VK_BUFFER_USAGE_ACCELERATION_STRUCTURE_STORAGE_BIT_KHR)[0]
        info.dstAccelerationStructure = structure = make(
            "AccelerationStructureKHR",
            vk.VkAccelerationStructureCreateInfoKHR(buffer=room, size=size, type=level))
        scratch = share(bytes(sizes.buildScratchSize), vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT)
        info.scratchData.deviceAddress = scratch[1]
        one = vk.VkAccelerationStructureBuildRangeInfoKHR(primitiveCount=1)
        with run_commands(gpu) as commands:
            record = look_up("vkCmdBuildAccelerationStructuresKHR")
            record(commands, pInfos=[info], ppBuildRangeInfos=[[one]])
            barrier(commands)
        which = vk.VkAccelerationStructureDeviceAddressInfoKHR(accelerationStructure=structure)
        return look_up("vkGetAccelerationStructureDeviceAddressKHR")(gpu.device, which)

    corners = np.float32([[-1, -1, 2], [1, -1, 2], [0, 1, 2]])
    triangles = vk.VkAccelerationStructureGeometryTrianglesDataKHR(
        vertexFormat=vk.VK_FORMAT_R32G32B32_SFLOAT, vertexData=as_input(corners.tobytes()),
        vertexStride=12, maxVertex=2, indexType=vk.VK_INDEX_TYPE_NONE_KHR)
    bottom = build(vk.VK_ACCELERATION_STRUCTURE_TYPE_BOTTOM_LEVEL_KHR,
        vk.VK_GEOMETRY_TYPE_TRIANGLES_KHR, triangles=triangles)
    placed = vk.VkAccelerationStructureInstanceKHR(
        transform=vk.VkTransformMatrixKHR(np.eye(3, 4)), mask=255,
        accelerationStructureReference=bottom)
    instances = vk.VkAccelerationStructureGeometryInstancesDataKHR(
        data=as_input(vk.ffi.buffer(vk.ffi.addressof(placed))))
    top = build(vk.VK_ACCELERATION_STRUCTURE_TYPE_TOP_LEVEL_KHR,
        vk.VK_GEOMETRY_TYPE_INSTANCES_KHR, instances=instances)

    raygen = vk.VK_SHADER_STAGE_RAYGEN_BIT_KHR
    layout = create_pipeline_layout(
        stack, gpu, pPushConstantRanges=[vk.VkPushConstantRange(stageFlags=raygen, size=16)])
    unused = dict.fromkeys(
        ["generalShader", "closestHitShader", "anyHitShader", "intersectionShader"],
        vk.VK_SHADER_UNUSED_KHR)
    hit_group = vk.VK_RAY_TRACING_SHADER_GROUP_TYPE_TRIANGLES_HIT_GROUP_KHR
    groups = [vk.VkRayTracingShaderGroupCreateInfoKHR(**unused | group)
        for group in ({"generalShader": 0}, {"type": hit_group, "closestHitShader": 1})]
    stages = [stage(raygen, "a.rgen"), stage(vk.VK_SHADER_STAGE_CLOSEST_HIT_BIT_KHR, "a.rchit")]
    info = vk.VkRayTracingPipelineCreateInfoKHR(
        pStages=stages, pGroups=groups, maxPipelineRayRecursionDepth=1, layout=layout)
    [pipeline] = look_up("vkCreateRayTracingPipelinesKHR")(gpu.device, None, None, 1, [info])
    stack.callback(vk.vkDestroyPipeline, gpu.device, pipeline)

    limits = vk.VkPhysicalDeviceRayTracingPipelinePropertiesKHR()
    vk.vkGetPhysicalDeviceProperties2(physical, vk.VkPhysicalDeviceProperties2(pNext=limits))
    handles = np.zeros((2, size := limits.shaderGroupHandleSize), np.uint8)
    get_handles = look_up("vkGetRayTracingShaderGroupHandlesKHR")
    get_handles(gpu.device, pipeline, 0, 2, handles.nbytes, handles)
    assert handles.any() and get_handles(gpu.device, pipeline, 0, 2, 2 * size) == handles.tobytes()
    tables = [share(row.tobytes(), vk.VK_BUFFER_USAGE_SHADER_BINDING_TABLE_BIT_KHR)[1]
        for row in handles]
    start, hit = (vk.VkStridedDeviceAddressRegionKHR(table, size, size) for table in tables)
    none = vk.VkStridedDeviceAddressRegionKHR()
    _, output, distances = share(bytes(8), vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT)
    with run_commands(gpu) as commands:
        vk.vkCmdBindPipeline(commands, vk.VK_PIPELINE_BIND_POINT_RAY_TRACING_KHR, pipeline)
        vk.vkCmdPushConstants(commands, layout, raygen, offset=0, pValues=np.uint64([top, output]))
        look_up("vkCmdTraceRaysKHR")(commands, start, none, hit, none, 2, 1, 1)
    print(distances.view(np.float32))
    """
    raygen = """
    #version 460
    #extension GL_EXT_ray_tracing : require
    #extension GL_EXT_buffer_reference : require
    layout(buffer_reference) buffer Distances { float values[]; };
    layout(push_constant) uniform Push { uvec2 scene; Distances distances; };
    layout(location = 0) rayPayloadEXT float found;
    void main() {
        found = -1;
        vec3 origin = vec3(5 * gl_LaunchIDEXT.x, 0, 0);
        traceRayEXT(accelerationStructureEXT(scene), gl_RayFlagsOpaqueEXT, 255, 0, 0, 0,
            origin, 0, vec3(0, 0, 1), 10, 0);
        distances.values[gl_LaunchIDEXT.x] = found;
    }"""
    hit = """
    #version 460
    #extension GL_EXT_ray_tracing : require
    layout(location = 0) rayPayloadInEXT float found;
    void main() { found = gl_HitTEXT; }"""
    assert run_clean(run_code, body, rgen=raygen, rchit=hit).output.endswith("[ 2. -1.]\n")


def test_mesh_shaders_run(run_code):
    body = """
    features = vk.VkPhysicalDeviceMeshShaderFeaturesEXT(meshShader=True)
    gpu = open_device(["VK_EXT_mesh_shader"], features)
    mesh = vk.VK_SHADER_STAGE_MESH_BIT_EXT
    layout = create_pipeline_layout(
        stack, gpu, pPushConstantRanges=[vk.VkPushConstantRange(stageFlags=mesh, size=8)])
    info = vk.VkGraphicsPipelineCreateInfo(
        pNext=vk.VkPipelineRenderingCreateInfo(), pStages=[stage(mesh, "a.mesh")], layout=layout,
        pRasterizationState=vk.VkPipelineRasterizationStateCreateInfo(
            rasterizerDiscardEnable=True, lineWidth=1))
    [pipeline] = vk.vkCreateGraphicsPipelines(gpu.device, None, pCreateInfos=[info])
    stack.callback(vk.vkDestroyPipeline, gpu.device, pipeline)
    _, output, numbers = share(bytes(12), vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT)
    with run_commands(gpu) as commands:
        area = vk.VkRect2D(extent=(1, 1))
        vk.vkCmdBeginRendering(commands, vk.VkRenderingInfo(renderArea=area, layerCount=1))
        vk.vkCmdBindPipeline(commands, vk.VK_PIPELINE_BIND_POINT_GRAPHICS, pipeline)
        vk.vkCmdPushConstants(commands, layout, mesh, offset=0, pValues=np.uint64(output))
        look_up("vkCmdDrawMeshTasksEXT")(commands, 3, 1, 1)
        vk.vkCmdEndRendering(commands)
    print(numbers.view(np.uint32))
    """
    mesh = """
    #version 460
    #extension GL_EXT_mesh_shader : require
    #extension GL_EXT_buffer_reference : require
    layout(local_size_x = 1) in;
    layout(triangles, max_vertices = 3, max_primitives = 1) out;
    layout(buffer_reference) buffer Numbers { uint values[]; };
    layout(push_constant) uniform Push { Numbers numbers; };
    void main() {
        numbers.values[gl_WorkGroupID.x] = gl_WorkGroupID.x + 1;
        SetMeshOutputsEXT(0, 0);
    }"""
    assert run_clean(run_code, body, mesh=mesh).output.endswith("[1 2 3]\n")


def test_matrix_shapes_file_descriptors_and_names(run_code):
    body = """
    name = "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR"
    shapes = vk.vkGetInstanceProcAddr(instance, name)(physical)
    assert shapes and all(each.MSize and each.KSize for each in shapes)

    gpu = open_device(["VK_KHR_external_memory_fd"])
    kind = vk.VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT
    needs = vk.VkMemoryRequirements(size=4096, memoryTypeBits=1)
    memory, first = allocate(needs, vk.VkExportMemoryAllocateInfo(handleTypes=kind))
    info = vk.VkMemoryGetFdInfoKHR(memory=memory, handleType=kind)
    descriptor = look_up("vkGetMemoryFdKHR")(gpu.device, info)
    _, second = allocate(needs, vk.VkImportMemoryFdInfoKHR(handleType=kind, fd=descriptor))
    first[9] = 42
    assert second[9] == 42

    fence = make("Fence", vk.VkFenceCreateInfo())
    info = vk.VkDebugUtilsObjectNameInfoEXT(
        objectType=vk.VK_OBJECT_TYPE_FENCE, objectHandle=fence, pObjectName="my fence")
    look_up("vkSetDebugUtilsObjectNameEXT")(gpu.device, info)
    """
    run = run_clean(run_code, body)
    [naming] = [call for call in run.calls if call.name == "vkSetDebugUtilsObjectNameEXT"]
    assert naming.args["pNameInfo"]["objectHandle"] == "VkFence#1"
