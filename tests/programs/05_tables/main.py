"""Tables: a package builds the objects and plays the commands, at one fixed size."""

from contextlib import ExitStack

import numpy as np
from vksteps import support
import vulkan as vk

# isort: split
from builder import Builder, struct

WIDTH, HEIGHT = 333, 250
BYTES = WIDTH * HEIGHT * 4
FORMAT = vk.VK_FORMAT_R8G8B8A8_SRGB
EXTENT = vk.VkExtent3D(WIDTH, HEIGHT, 1)
AREA = vk.VkRect2D(extent=vk.VkExtent2D(WIDTH, HEIGHT))
PART = vk.VkImageSubresourceRange(vk.VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1)
CORNERS = np.array(
    [
        ((0.8, -0.8), (0, 0, 255, 255)),
        ((-0.8, -0.8), (0, 255, 0, 255)),
        ((0.8, 0.8), (255, 0, 0, 255)),
        ((-0.8, 0.8), (255, 255, 255, 255)),
    ],
    [("place", "f4", 2), ("paint", "u1", 4)],
)
SHADERS = {
    "corner.vert": vk.VK_SHADER_STAGE_VERTEX_BIT,
    "fill.frag": vk.VK_SHADER_STAGE_FRAGMENT_BIT,
}
RESOURCES = {
    "corners": ("Buffer", {"size": CORNERS.nbytes, "usage": vk.VK_BUFFER_USAGE_VERTEX_BUFFER_BIT}),
    "pixels": ("Buffer", {"size": BYTES, "usage": vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT}),
    "layout": ("PipelineLayout", {}),
    "image": (
        "Image",
        {
            "imageType": vk.VK_IMAGE_TYPE_2D,
            "format": FORMAT,
            "extent": EXTENT,
            "mipLevels": 1,
            "arrayLayers": 1,
            "samples": 1,
            "usage": vk.VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | vk.VK_IMAGE_USAGE_TRANSFER_SRC_BIT,
        },
    ),
}
STATES = {
    "VertexInput": {
        "pVertexBindingDescriptions": [vk.VkVertexInputBindingDescription(0, CORNERS.itemsize)],
        "pVertexAttributeDescriptions": [
            vk.VkVertexInputAttributeDescription(0, 0, vk.VK_FORMAT_R32G32_SFLOAT, 0),
            vk.VkVertexInputAttributeDescription(1, 0, vk.VK_FORMAT_R8G8B8A8_UNORM, 8),
        ],
    },
    "InputAssembly": {"topology": vk.VK_PRIMITIVE_TOPOLOGY_TRIANGLE_STRIP},
    "Viewport": {},
    "Rasterization": {"lineWidth": 1},
    "Multisample": {"rasterizationSamples": 1},
    "ColorBlend": {"pAttachments": [vk.VkPipelineColorBlendAttachmentState(colorWriteMask=15)]},
    "Dynamic": {
        "pDynamicStates": [
            vk.VK_DYNAMIC_STATE_VIEWPORT_WITH_COUNT,
            vk.VK_DYNAMIC_STATE_SCISSOR_WITH_COUNT,
        ]
    },
}
USES = {  # stage, access, layout
    "new": ("NONE", "NONE", "UNDEFINED"),
    "drawn": ("COLOR_ATTACHMENT_OUTPUT_BIT", "COLOR_ATTACHMENT_WRITE_BIT", "ATTACHMENT_OPTIMAL"),
    "copied": ("COPY_BIT", "TRANSFER_READ_BIT", "TRANSFER_SRC_OPTIMAL"),
    "filled": ("COPY_BIT", "TRANSFER_WRITE_BIT", None),
    "read": ("HOST_BIT", "HOST_READ_BIT", None),
}


def barrier(before, after, image=None):
    fields = {}
    for side, age, (stage, access, layout) in (
        ("src", "old", USES[before]),
        ("dst", "new", USES[after]),
    ):
        fields[f"{side}StageMask"] = getattr(vk, f"VK_PIPELINE_STAGE_2_{stage}")
        fields[f"{side}AccessMask"] = getattr(vk, f"VK_ACCESS_2_{access}")
        if image:
            fields[f"{age}Layout"] = getattr(vk, f"VK_IMAGE_LAYOUT_{layout}")
    if image:
        entry = struct("ImageMemoryBarrier2", image=image, subresourceRange=PART, **fields)
        return "PipelineBarrier2", struct("DependencyInfo", pImageMemoryBarriers=[entry])
    entry = struct("MemoryBarrier2", **fields)
    return "PipelineBarrier2", struct("DependencyInfo", pMemoryBarriers=[entry])


def assemble(made):
    made.build(RESOURCES)
    for name in SHADERS:
        code = support.compile_shader(name)
        made.build({name: ("ShaderModule", {"codeSize": len(code), "pCode": code})})
    view = {"viewType": vk.VK_IMAGE_VIEW_TYPE_2D, "format": FORMAT, "subresourceRange": PART}
    pipeline = {
        "pNext": struct("PipelineRenderingCreateInfo", pColorAttachmentFormats=[FORMAT]),
        "layout": made["layout"],
        "pStages": [
            struct("PipelineShaderStageCreateInfo", stage=stage, module=made[name], pName="main")
            for name, stage in SHADERS.items()
        ],
    }
    for name, fields in STATES.items():
        pipeline[f"p{name}State"] = struct(f"Pipeline{name}StateCreateInfo", **fields)
    made.build({"view": ("ImageView", {"image": made["image"], **view})})
    made.build({"pipeline": ("GraphicsPipeline", pipeline)})


def script(made):
    attachment = struct(
        "RenderingAttachmentInfo",
        imageView=made["view"],
        imageLayout=vk.VK_IMAGE_LAYOUT_ATTACHMENT_OPTIMAL,
        loadOp=vk.VK_ATTACHMENT_LOAD_OP_CLEAR,
        storeOp=vk.VK_ATTACHMENT_STORE_OP_STORE,
        clearValue=vk.VkClearValue(color=vk.VkClearColorValue(float32=[0, 0, 0, 1])),
    )
    begin = struct("RenderingInfo", renderArea=AREA, layerCount=1, pColorAttachments=[attachment])
    layers = vk.VkImageSubresourceLayers(vk.VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1)
    region = struct("BufferImageCopy", imageSubresource=layers, imageExtent=EXTENT)
    source = vk.VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL
    return [
        barrier("new", "drawn", made["image"]),
        ("BeginRendering", begin),
        ("BindPipeline", vk.VK_PIPELINE_BIND_POINT_GRAPHICS, made["pipeline"]),
        ("SetViewportWithCount", 1, [vk.VkViewport(0, 0, WIDTH, HEIGHT, 0, 1)]),
        ("SetScissorWithCount", 1, [AREA]),
        ("BindVertexBuffers", 0, 1, [made["corners"]], [0]),
        ("Draw", len(CORNERS), 1, 0, 0),
        ("EndRendering",),
        barrier("drawn", "copied", made["image"]),
        ("CopyImageToBuffer", made["image"], source, made["pixels"], 1, [region]),
        barrier("filled", "read"),
    ]


if __name__ == "__main__":
    with support.explain_failures(), ExitStack() as stack:
        made = Builder(stack)
        assemble(made)
        made.map("corners", CORNERS.nbytes)[:] = CORNERS.tobytes()
        made.play(script(made))
        pixels = np.frombuffer(made.map("pixels", BYTES), np.uint8).reshape(HEIGHT, WIDTH, 4)
        support.save_picture(support.spare_name("tables.png"), pixels)
