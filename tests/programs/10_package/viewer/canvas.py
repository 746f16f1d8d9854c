"""The multisampled colour and depth, which follow the target's size."""

from contextlib import ExitStack

from vkbase.attachments import DEPTH, DEPTH_TEST, choose_clear_color, choose_depth_format, reuse
from vkbase.barriers import COLOR_WRITE
from vkbase.images import COLOR, create_image
import vulkan as vk

SAMPLES = vk.VK_SAMPLE_COUNT_4_BIT


class Canvas:
    def __init__(self, stack, gpu, format):
        self.stack, self.gpu, self.format = stack.enter_context(ExitStack()), gpu, format
        self.size = None

    def create(self, format, usage, part):
        usage |= vk.VK_IMAGE_USAGE_TRANSIENT_ATTACHMENT_BIT
        return create_image(self.stack, self.gpu, self.size, format, usage, part, SAMPLES)

    def resize(self, size):
        vk.vkDeviceWaitIdle(self.gpu.device)
        self.stack.close()
        self.size = size
        self.color = self.create(self.format, vk.VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT, COLOR)
        usage = vk.VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT
        self.depth = self.create(choose_depth_format(self.gpu), usage, DEPTH)

    def begin(self, cmd, target):
        if target.size != self.size:
            self.resize(target.size)
        reuse(cmd, self.color, COLOR_WRITE, COLOR)
        reuse(cmd, self.depth, DEPTH_TEST, DEPTH)
        ops = {
            "loadOp": vk.VK_ATTACHMENT_LOAD_OP_CLEAR,
            "storeOp": vk.VK_ATTACHMENT_STORE_OP_DONT_CARE,
        }
        sky = vk.VkClearColorValue(float32=choose_clear_color(self.format))
        color = vk.VkRenderingAttachmentInfo(
            imageView=self.color.view,
            imageLayout=COLOR_WRITE.layout,
            resolveMode=vk.VK_RESOLVE_MODE_AVERAGE_BIT,
            resolveImageView=target.view,
            resolveImageLayout=COLOR_WRITE.layout,
            clearValue=vk.VkClearValue(color=sky),
            **ops,
        )
        far = vk.VkClearValue(depthStencil=vk.VkClearDepthStencilValue(depth=1))
        depth = vk.VkRenderingAttachmentInfo(
            imageView=self.depth.view, imageLayout=DEPTH_TEST.layout, clearValue=far, **ops
        )
        area = vk.VkRect2D(extent=vk.VkExtent2D(*self.size))
        info = vk.VkRenderingInfo(
            renderArea=area, layerCount=1, pColorAttachments=[color], pDepthAttachment=depth
        )
        vk.vkCmdBeginRendering(cmd, info)
        vk.vkCmdSetViewport(cmd, 0, 1, [vk.VkViewport(0, 0, *self.size, 0, 1)])
        vk.vkCmdSetScissor(cmd, 0, 1, [area])
