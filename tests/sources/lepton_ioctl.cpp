// Preloaded, this answers V4L2's calls as a Lepton with telemetry does. The "device" is a plain file of one frame.
#include <dlfcn.h>
#include <linux/videodev2.h>

#include <cerrno>

extern "C" int ioctl(int file, unsigned long request, void* data) {
    constexpr unsigned width = 160, height = 122, bytes = 2 * width * height;
    if (_IOC_TYPE(request) != 'V')
        return reinterpret_cast<decltype(&ioctl)>(dlsym(RTLD_NEXT, "ioctl"))(file, request, data);
    switch (unsigned(request)) {
        case VIDIOC_QUERYCAP:
            static_cast<v4l2_capability*>(data)->capabilities = V4L2_CAP_VIDEO_CAPTURE | V4L2_CAP_STREAMING;
            return 0;
        case VIDIOC_G_FMT:
        case VIDIOC_S_FMT:
            static_cast<v4l2_format*>(data)->fmt.pix = {width, height, V4L2_PIX_FMT_Y16, V4L2_FIELD_NONE, 2 * width, bytes};
            return 0;
        case VIDIOC_G_PARM:
        case VIDIOC_S_PARM:
            static_cast<v4l2_streamparm*>(data)->parm.capture.timeperframe = {1, 9};
            return 0;
        case VIDIOC_QUERYBUF:
        case VIDIOC_DQBUF: {
            auto* buffer = static_cast<v4l2_buffer*>(data);
            buffer->length = buffer->bytesused = bytes;
            buffer->m.offset = 0;
            return 0;
        }
        case VIDIOC_REQBUFS:
        case VIDIOC_QBUF:
        case VIDIOC_STREAMON:
        case VIDIOC_STREAMOFF:
            return 0;
    }
    errno = EINVAL;
    return -1;
}
