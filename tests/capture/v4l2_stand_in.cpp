// A V4L2 camera with no hardware. Preloaded, it answers the V4L2 ioctls on any file.
//
// V4L2_FORMATS  the FourCCs that it offers, one after another. The size is always 64x48.
// V4L2_SCRIPT   a letter for each buffer, of which the last repeats: a good [f]rame, one flagged
//               as [c]orrupt, a s[h]ort one, a [s]tall, or [u]nplugged.
// V4L2_FRAME    a file with each frame's bytes. Otherwise every byte is the buffer's number.
// V4L2_LOCK     a file that stays locked while it streams, so that a second reader gets EBUSY.
// V4L2_ERRNO    makes starting the stream fail with that number.
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/videodev2.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>
#include <cstdlib>
#include <cstring>

namespace {

constexpr unsigned WIDTH = 64, HEIGHT = 48, FPS = 50, BUFFERS = 32, BUFFER_BYTES = 16384;

int device = -1;
unsigned format, sequence;
void *buffers[BUFFERS];
unsigned queue[BUFFERS], queued, dequeued;

int fail(int number) {
    errno = number;
    return -1;
}

unsigned frame_bytes() {
    if (format == V4L2_PIX_FMT_GREY) return WIDTH * HEIGHT;
    if (format == V4L2_PIX_FMT_YUV420 || format == V4L2_PIX_FMT_YVU420) return WIDTH * HEIGHT * 3 / 2;
    return WIDTH * HEIGHT * 2;
}

// Like uvcvideo, it takes its first format in place of one that it lacks, and reports no error.
void choose_format(v4l2_pix_format &wanted) {
    const char *offered = getenv("V4L2_FORMATS");
    memcpy(&format, offered, 4);
    for (; *offered; offered += 4)
        if (!memcmp(offered, &wanted.pixelformat, 4)) format = wanted.pixelformat;
    wanted = {WIDTH, HEIGHT, format, V4L2_FIELD_NONE};
}

int dequeue(v4l2_buffer &buffer) {
    const char *script = getenv("V4L2_SCRIPT");
    const char step = script[sequence < strlen(script) ? sequence : strlen(script) - 1];
    while (step == 's') pause();
    if (step == 'u') return fail(ENODEV);
    usleep(1000000 / FPS);
    buffer.index = queue[dequeued++ % BUFFERS];
    buffer.bytesused = frame_bytes();
    memset(buffers[buffer.index], sequence, BUFFER_BYTES);
    if (const char *path = getenv("V4L2_FRAME")) {
        const int file = open(path, O_RDONLY);
        buffer.bytesused = read(file, buffers[buffer.index], BUFFER_BYTES);
        close(file);
    }
    if (step == 'h') buffer.bytesused = 10;
    buffer.flags = step == 'c' ? V4L2_BUF_FLAG_ERROR : 0;
    buffer.timestamp = {1 + sequence / FPS, sequence % FPS * (1000000 / FPS)};
    sequence++;
    return 0;
}

int answer(unsigned request, void *argument) {
    auto &buffer = *static_cast<v4l2_buffer *>(argument);
    switch (request) {
    case VIDIOC_QUERYCAP:
        *static_cast<v4l2_capability *>(argument) = {};
        static_cast<v4l2_capability *>(argument)->capabilities =
            V4L2_CAP_VIDEO_CAPTURE | V4L2_CAP_STREAMING;
        return 0;
    case VIDIOC_G_INPUT:
        return *static_cast<int *>(argument) = 0;
    case VIDIOC_G_FMT:
    case VIDIOC_S_FMT:
        choose_format(static_cast<v4l2_format *>(argument)->fmt.pix);
        return 0;
    case VIDIOC_G_PARM:
    case VIDIOC_S_PARM:
        static_cast<v4l2_streamparm *>(argument)->parm.capture = {V4L2_CAP_TIMEPERFRAME, 0, {1, FPS}};
        return 0;
    case VIDIOC_REQBUFS:
        static_cast<v4l2_requestbuffers *>(argument)->count = BUFFERS;
        return flock(open(getenv("V4L2_LOCK"), O_RDONLY), LOCK_EX | LOCK_NB) ? fail(EBUSY) : 0;
    case VIDIOC_QUERYBUF:
        buffer.length = BUFFER_BYTES;
        buffer.m.offset = buffer.index * BUFFER_BYTES;
        return 0;
    case VIDIOC_QBUF:
        queue[queued++ % BUFFERS] = buffer.index;
        return 0;
    case VIDIOC_DQBUF:
        return dequeue(buffer);
    case VIDIOC_STREAMON:
        return getenv("V4L2_ERRNO") ? fail(atoi(getenv("V4L2_ERRNO"))) : 0;
    case VIDIOC_ENUMINPUT:
    case VIDIOC_STREAMOFF:
        return 0;
    }
    return fail(ENOTTY);
}

}  // namespace

extern "C" int ioctl(int file, unsigned long request, ...) {
    va_list rest;
    va_start(rest, request);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    if (_IOC_TYPE(request) != 'V')
        return reinterpret_cast<decltype(&ioctl)>(dlsym(RTLD_NEXT, "ioctl"))(file, request, argument);
    device = file;
    return answer(request, argument);
}

extern "C" void *mmap64(void *at, size_t bytes, int access, int flags, int file, off64_t offset) {
    const auto map = reinterpret_cast<decltype(&mmap64)>(dlsym(RTLD_NEXT, "mmap64"));
    if (file < 0 || file != device) return map(at, bytes, access, flags, file, offset);
    return buffers[offset / BUFFER_BYTES] = map(at, bytes, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}
