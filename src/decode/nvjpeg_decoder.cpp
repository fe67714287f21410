#include "decode/nvjpeg_decoder.hpp"

#include <algorithm>

#include "core/trace.hpp"
#include "media/image_file.hpp"
#include "storage/prefetch.hpp"

namespace reelfeed {

NvjpegDecoder::NvjpegDecoder(gpu::CudaStream& stream)
    : stream_(stream),
      decoder_(gpu::make_nvjpeg(api_.nvjpegDecoderDestroy,
                                [&](auto* out) {
                                  return api_.nvjpegDecoderCreate(handle_,
                                                                  NVJPEG_BACKEND_GPU_HYBRID, out);
                                })),
      pinned_(gpu::make_nvjpeg(
          api_.nvjpegBufferPinnedDestroy,
          [&](auto* out) { return api_.nvjpegBufferPinnedCreate(handle_, nullptr, out); })),
      scratch_(gpu::make_nvjpeg(
          api_.nvjpegBufferDeviceDestroy,
          [&](auto* out) { return api_.nvjpegBufferDeviceCreate(handle_, nullptr, out); })),
      state_(gpu::make_nvjpeg(
          api_.nvjpegJpegStateDestroy,
          [&](auto* out) { return api_.nvjpegDecoderStateCreate(handle_, decoder_.get(), out); })),
      parsed_(
          gpu::make_nvjpeg(api_.nvjpegJpegStreamDestroy,
                           [&](auto* out) { return api_.nvjpegJpegStreamCreate(handle_, out); })),
      params_(gpu::make_nvjpeg(api_.nvjpegDecodeParamsDestroy, [&](auto* out) {
        return api_.nvjpegDecodeParamsCreate(handle_, out);
      })) {
  gpu::check(api_.nvjpegStateAttachPinnedBuffer(state_.get(), pinned_.get()), "starting");
  gpu::check(api_.nvjpegStateAttachDeviceBuffer(state_.get(), scratch_.get()), "starting");
  gpu::check(api_.nvjpegDecodeParamsSetOutputFormat(params_.get(), NVJPEG_OUTPUT_UNCHANGED),
             "starting");
}

void NvjpegDecoder::decode(const Span& span, CancelToken& cancel, const FrameHandler& on_frame) {
  const StageScope scope(Stage::decode);
  FilePrefetch ahead(span.images, span.stream->extent);
  for (std::size_t i = 0; i < span.images.size(); ++i) {
    cancel.heartbeat();
    {
      const StageScope reading(Stage::read);
      if (!ahead.take(i, content_)) read_image(span.images[i], content_, span.stream->extent);
    }
    const auto frame = decode_on_device(content_);
    on_frame(frame ? *frame : decode_image(span.images[i], content_), i);
  }
}

std::optional<Frame> NvjpegDecoder::decode_on_device(Bytes content) {
  const auto format = plain_jpeg_format(content);
  // nvJPEG may fill in what a truncated file lacks, so one without its EOI marker goes to the CPU.
  if (!format || content[content.size() - 2] != 0xFF || content.back() != 0xD9) return std::nullopt;
  const Layout layout = Layout::planar(*format);
  // nvJPEG uploads from the buffer that it parsed, so that must be pinned, and the last upload
  // done.
  stream_.wait();
  if (content.size() > coded_.capacity()) coded_.reserve(2 * content.size() + (1 << 20));
  std::ranges::copy(content, coded_.data());
  pixels_.reserve(layout.bytes);
  const Frame frame = layout.view(*format, pixels_.data(), true);
  nvjpegImage_t image{};
  for (int i = 0; i < format->planes(); ++i) {
    image.channel[i] = frame.planes[i].data;
    image.pitch[i] = frame.planes[i].pitch_bytes;
  }
  int refused = 1;
  const bool failed =
      api_.nvjpegJpegStreamParse(handle_, coded_.data(), content.size(), 0, 0, parsed_.get()) ||
      api_.nvjpegDecoderJpegSupported(decoder_.get(), parsed_.get(), params_.get(), &refused) ||
      refused ||
      api_.nvjpegDecodeJpegHost(handle_, decoder_.get(), state_.get(), params_.get(),
                                parsed_.get()) ||
      api_.nvjpegDecodeJpegTransferToDevice(handle_, decoder_.get(), state_.get(), parsed_.get(),
                                            stream_.get()) ||
      api_.nvjpegDecodeJpegDevice(handle_, decoder_.get(), state_.get(), &image, stream_.get());
  return failed ? std::nullopt : std::optional(frame);
}

}  // namespace reelfeed
