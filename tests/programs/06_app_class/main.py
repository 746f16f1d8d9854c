"""An App class: three frames in flight, a resize flag, vkQueueSubmit, and no options."""

from contextlib import ExitStack

import glfw
from vkbase.device import choose_device, create_device, find_flaw, find_queue_families
from vkbase.instance import create_instance
from vkbase.pipelines import create_pipeline_layout, create_shader_stage
from vksteps import support
import vulkan as vk

WIDTH, HEIGHT = 800, 600
MAX_FRAMES_IN_FLIGHT = 3
UINT32_MAX, UINT64_MAX = 2**32 - 1, 2**64 - 1
OUTPUT_STAGE = vk.VK_PIPELINE_STAGE_COLOR_ATTACHMENT_OUTPUT_BIT
WHOLE_IMAGE = vk.VkImageSubresourceRange(vk.VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1)


class App:
    def __init__(self, stack):
        self.stack = stack
        self.current_frame = 0
        self.framebuffer_resized = False
        self.swapchain = None
        self.views, self.render_finished = [], []

    def run(self):
        self.init_window()
        self.init_device()
        self.choose_surface_format()
        self.create_graphics_pipeline()
        self.create_frame_objects()
        self.stack.callback(self.cleanup_swapchain)
        self.recreate_swapchain()
        self.main_loop()

    def init_window(self):
        glfw.ERROR_REPORTING = "raise"
        glfw.init()
        self.stack.callback(glfw.terminate)
        glfw.window_hint(glfw.CLIENT_API, glfw.NO_API)
        self.window = glfw.create_window(WIDTH, HEIGHT, "Vulkan", None, None)
        glfw.set_framebuffer_size_callback(self.window, self.on_resize)

    def on_resize(self, window, width, height):
        self.framebuffer_resized = True

    def init_device(self):
        instance = create_instance(self.stack, glfw.get_required_instance_extensions())
        out = vk.ffi.new("VkSurfaceKHR[1]")
        if glfw.create_window_surface(instance, self.window, None, out) != vk.VK_SUCCESS:
            raise support.Failure("failed to create window surface!")
        self.surface = out[0]
        self.stack.callback(vk.vkDestroySurfaceKHR, instance, self.surface, None)
        needs = vk.VK_QUEUE_GRAPHICS_BIT, self.surface
        self.physical = choose_device(instance, "", lambda each: find_flaw(each, *needs))
        family = find_queue_families(self.physical, *needs)[0]
        features = vk.VkPhysicalDeviceVulkan13Features(dynamicRendering=True)
        self.gpu = create_device(self.stack, self.physical, family, ["VK_KHR_swapchain"], features)
        self.device = self.gpu.device

    def choose_surface_format(self):
        names = vk.ffi.typeof("VkFormat").elements
        offers = [
            each.format
            for each in vk.vkGetPhysicalDeviceSurfaceFormatsKHR(self.physical, self.surface)
            if each.colorSpace == vk.VK_COLOR_SPACE_SRGB_NONLINEAR_KHR
        ]
        srgb = [each for each in offers if "SRGB" in names.get(each, "")]
        self.format, self.manual_gamma = (srgb or offers)[0], not srgb

    def create_graphics_pipeline(self):
        stages = [
            create_shader_stage(
                self.stack,
                self.gpu,
                stage,
                support.compile_shader(name, MANUAL_GAMMA=self.manual_gamma),
            )
            for stage, name in [
                (vk.VK_SHADER_STAGE_VERTEX_BIT, "shader.vert"),
                (vk.VK_SHADER_STAGE_FRAGMENT_BIT, "shader.frag"),
            ]
        ]
        info = vk.VkGraphicsPipelineCreateInfo(
            pNext=vk.VkPipelineRenderingCreateInfo(pColorAttachmentFormats=[self.format]),
            pStages=stages,
            pVertexInputState=vk.VkPipelineVertexInputStateCreateInfo(),
            pInputAssemblyState=vk.VkPipelineInputAssemblyStateCreateInfo(
                topology=vk.VK_PRIMITIVE_TOPOLOGY_TRIANGLE_STRIP
            ),
            pViewportState=vk.VkPipelineViewportStateCreateInfo(viewportCount=1, scissorCount=1),
            pRasterizationState=vk.VkPipelineRasterizationStateCreateInfo(lineWidth=1),
            pMultisampleState=vk.VkPipelineMultisampleStateCreateInfo(rasterizationSamples=1),
            pColorBlendState=vk.VkPipelineColorBlendStateCreateInfo(
                pAttachments=[vk.VkPipelineColorBlendAttachmentState(colorWriteMask=15)]
            ),
            pDynamicState=vk.VkPipelineDynamicStateCreateInfo(
                pDynamicStates=[vk.VK_DYNAMIC_STATE_VIEWPORT, vk.VK_DYNAMIC_STATE_SCISSOR]
            ),
            layout=create_pipeline_layout(self.stack, self.gpu),
        )
        self.pipeline = vk.vkCreateGraphicsPipelines(self.device, None, 1, [info], None)[0]
        self.stack.callback(vk.vkDestroyPipeline, self.device, self.pipeline, None)

    def create_frame_objects(self):
        info = vk.VkCommandPoolCreateInfo(
            flags=vk.VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
            queueFamilyIndex=self.gpu.family,
        )
        pool = vk.vkCreateCommandPool(self.device, info, None)
        self.stack.callback(vk.vkDestroyCommandPool, self.device, pool, None)
        info = vk.VkCommandBufferAllocateInfo(
            commandPool=pool, commandBufferCount=MAX_FRAMES_IN_FLIGHT
        )
        self.command_buffers = vk.vkAllocateCommandBuffers(self.device, info)
        self.image_available, self.in_flight = [], []
        signaled = vk.VkFenceCreateInfo(flags=vk.VK_FENCE_CREATE_SIGNALED_BIT)
        for _ in range(MAX_FRAMES_IN_FLIGHT):
            self.image_available.append(self.create_semaphore())
            self.stack.callback(vk.vkDestroySemaphore, self.device, self.image_available[-1], None)
            self.in_flight.append(vk.vkCreateFence(self.device, signaled, None))
            self.stack.callback(vk.vkDestroyFence, self.device, self.in_flight[-1], None)

    def create_semaphore(self):
        return vk.vkCreateSemaphore(self.device, vk.VkSemaphoreCreateInfo(), None)

    def query_surface(self):
        caps = vk.vkGetPhysicalDeviceSurfaceCapabilitiesKHR(self.physical, self.surface)
        width, height = glfw.get_framebuffer_size(self.window)
        if width == 0 or height == 0:
            return caps, (0, 0)
        if caps.currentExtent.width != UINT32_MAX:
            return caps, (caps.currentExtent.width, caps.currentExtent.height)
        width = max(caps.minImageExtent.width, min(caps.maxImageExtent.width, width))
        height = max(caps.minImageExtent.height, min(caps.maxImageExtent.height, height))
        return caps, (width, height)

    def recreate_swapchain(self):
        caps, extent = self.query_surface()
        while 0 in extent:
            if glfw.window_should_close(self.window):
                return
            glfw.wait_events()
            caps, extent = self.query_surface()
        self.framebuffer_resized = False
        self.cleanup_swapchain()
        self.create_swapchain(caps, extent)

    def create_swapchain(self, caps, extent):
        count = caps.minImageCount + 1
        if caps.maxImageCount > 0:
            count = min(count, caps.maxImageCount)
        alpha = next(bit for bit in (1, 2, 4, 8) if caps.supportedCompositeAlpha & bit)
        info = vk.VkSwapchainCreateInfoKHR(
            surface=self.surface,
            minImageCount=count,
            imageFormat=self.format,
            imageColorSpace=vk.VK_COLOR_SPACE_SRGB_NONLINEAR_KHR,
            imageExtent=vk.VkExtent2D(*extent),
            imageArrayLayers=1,
            imageUsage=vk.VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT,
            preTransform=caps.currentTransform,
            compositeAlpha=alpha,
            presentMode=self.choose_present_mode(),
            clipped=True,
        )
        self.swapchain, self.extent = vk.vkCreateSwapchainKHR(self.device, info, None), extent
        self.images = vk.vkGetSwapchainImagesKHR(self.device, self.swapchain)
        for image in self.images:
            info = vk.VkImageViewCreateInfo(
                image=image,
                viewType=vk.VK_IMAGE_VIEW_TYPE_2D,
                format=self.format,
                subresourceRange=WHOLE_IMAGE,
            )
            self.views.append(vk.vkCreateImageView(self.device, info, None))
            self.render_finished.append(self.create_semaphore())

    def choose_present_mode(self):
        modes = vk.vkGetPhysicalDeviceSurfacePresentModesKHR(self.physical, self.surface)
        mailbox = vk.VK_PRESENT_MODE_MAILBOX_KHR
        return mailbox if mailbox in modes else vk.VK_PRESENT_MODE_FIFO_KHR

    def cleanup_swapchain(self):
        vk.vkDeviceWaitIdle(self.device)
        while self.views:
            vk.vkDestroyImageView(self.device, self.views.pop(), None)
        while self.render_finished:
            vk.vkDestroySemaphore(self.device, self.render_finished.pop(), None)
        vk.vkDestroySwapchainKHR(self.device, self.swapchain, None)
        self.swapchain = None

    def transition(self, cmd, index, dst_stage, **fields):
        barrier = vk.VkImageMemoryBarrier(
            srcQueueFamilyIndex=vk.VK_QUEUE_FAMILY_IGNORED,
            dstQueueFamilyIndex=vk.VK_QUEUE_FAMILY_IGNORED,
            image=self.images[index],
            subresourceRange=WHOLE_IMAGE,
            **fields,
        )
        vk.vkCmdPipelineBarrier(cmd, OUTPUT_STAGE, dst_stage, 0, 0, None, 0, None, 1, [barrier])

    def record_command_buffer(self, cmd, index):
        drawing = vk.VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL
        write = vk.VK_ACCESS_COLOR_ATTACHMENT_WRITE_BIT
        vk.vkBeginCommandBuffer(cmd, vk.VkCommandBufferBeginInfo())
        self.transition(cmd, index, OUTPUT_STAGE, newLayout=drawing, dstAccessMask=write)
        color = vk.VkRenderingAttachmentInfo(
            imageView=self.views[index],
            imageLayout=drawing,
            loadOp=vk.VK_ATTACHMENT_LOAD_OP_CLEAR,
            storeOp=vk.VK_ATTACHMENT_STORE_OP_STORE,
            clearValue=vk.VkClearValue(color=vk.VkClearColorValue(float32=[0, 0, 0, 1])),
        )
        area = vk.VkRect2D(extent=vk.VkExtent2D(*self.extent))
        vk.vkCmdBeginRendering(
            cmd, vk.VkRenderingInfo(renderArea=area, layerCount=1, pColorAttachments=[color])
        )
        vk.vkCmdBindPipeline(cmd, vk.VK_PIPELINE_BIND_POINT_GRAPHICS, self.pipeline)
        vk.vkCmdSetViewport(cmd, 0, 1, [vk.VkViewport(0, 0, *self.extent, 0, 1)])
        vk.vkCmdSetScissor(cmd, 0, 1, [area])
        vk.vkCmdDraw(cmd, 4, 1, 0, 0)
        vk.vkCmdEndRendering(cmd)
        self.transition(
            cmd,
            index,
            vk.VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT,
            oldLayout=drawing,
            newLayout=vk.VK_IMAGE_LAYOUT_PRESENT_SRC_KHR,
            srcAccessMask=write,
        )
        vk.vkEndCommandBuffer(cmd)

    def draw_frame(self):
        fence = self.in_flight[self.current_frame]
        available = self.image_available[self.current_frame]
        cmd = self.command_buffers[self.current_frame]
        vk.vkWaitForFences(self.device, 1, [fence], True, UINT64_MAX)
        out = vk.ffi.new("uint32_t[1]")
        try:
            vk.vkAcquireNextImageKHR(self.device, self.swapchain, UINT64_MAX, available, None, out)
        except vk.VkErrorOutOfDateKhr:
            self.recreate_swapchain()
            return
        except vk.VkSuboptimalKhr:
            self.framebuffer_resized = True
        index = out[0]
        vk.vkResetFences(self.device, 1, [fence])
        vk.vkResetCommandBuffer(cmd, 0)
        self.record_command_buffer(cmd, index)
        finished = self.render_finished[index]
        submit = vk.VkSubmitInfo(
            pWaitSemaphores=[available],
            pWaitDstStageMask=[OUTPUT_STAGE],
            pCommandBuffers=[cmd],
            pSignalSemaphores=[finished],
        )
        vk.vkQueueSubmit(self.gpu.queue, 1, [submit], fence)
        present = vk.VkPresentInfoKHR(
            pWaitSemaphores=[finished], pSwapchains=[self.swapchain], pImageIndices=[index]
        )
        try:
            vk.vkQueuePresentKHR(self.gpu.queue, present)
        except (vk.VkErrorOutOfDateKhr, vk.VkSuboptimalKhr):
            self.framebuffer_resized = True
        if self.framebuffer_resized:
            self.recreate_swapchain()
        self.current_frame = (self.current_frame + 1) % MAX_FRAMES_IN_FLIGHT

    def main_loop(self):
        while not glfw.window_should_close(self.window):
            if glfw.get_window_attrib(self.window, glfw.ICONIFIED):
                glfw.wait_events()
                continue
            glfw.poll_events()
            self.draw_frame()


if __name__ == "__main__":
    with support.explain_failures(), ExitStack() as stack:
        App(stack).run()
