#include "stand_in_gpu.hpp"

#include <list>
#include <thread>

#include "core/per_process.hpp"
#include "decode/cpu_decoder.hpp"
#include "runtime/device_choice.hpp"

namespace reelfeed::test {
namespace {

class StandInSession final : public Decoder {
 public:
  explicit StandInSession(StandInGpu& gpu) : gpu_(gpu) {}

  void decode(const Span& span, CancelToken& cancel, const FrameHandler& on_frame) override {
    const int in_use = ++gpu_.sessions;
    const auto release = [](std::atomic<int>* count) { --*count; };
    const std::unique_ptr<std::atomic<int>, decltype(release)> held(&gpu_.sessions, release);
    for (int most = 0; most < in_use && !gpu_.most_sessions.compare_exchange_weak(most, in_use);) {
    }
    std::exception_ptr failure;  // It must not pass through the CpuDecoder, which would try again.
    CpuDecoder().decode(span, cancel, [&](Frame frame, std::size_t place) {
      if (span.frames[place] == gpu_.gives_up_at) {
        failure = std::make_exception_ptr(DecoderGaveUp(span.stream->path, "as it was told to"));
      }
      if (span.frames[place] == gpu_.breaks_at) throw DeviceError("the GPU has failed");
      if (failure) return;
      std::this_thread::sleep_for(gpu_.delay);
      ++gpu_.frames;
      frame.owner = nullptr;  // A surface lasts for the call alone.
      on_frame(frame, place);
    });
    if (failure) std::rethrow_exception(failure);
  }

 private:
  StandInGpu& gpu_;
};

class StandInContext final : public WorkerContext {
 public:
  explicit StandInContext(StandInGpu& gpu) : gpu_(gpu), session_(gpu) { ++gpu_.contexts; }
  ~StandInContext() override { --gpu_.contexts; }

  Decoder& decoder(const Stream& /*stream*/) override { return session_; }
  Frame to_host(const Frame& frame, const Recipe& recipe) override {
    return cpu_->to_host(frame, recipe);
  }
  Bytes to_jpeg(const Frame& frame, const Recipe& recipe, int quality) override {
    return cpu_->to_jpeg(frame, recipe, quality);
  }
  void to_planes(const Frame& frame, const Recipe& recipe, const Planes& into) override {
    cpu_->to_planes(frame, recipe, into);
  }

 private:
  StandInGpu& gpu_;
  StandInSession session_;
  Pool<WorkerContext>::Loan cpu_ = cpu_device().context();
};

}  // namespace

std::shared_ptr<StandInGpu> StandInGpu::install(int engines) {
  StandInGpu& gpu = per_process<std::list<StandInGpu>>().emplace_back(engines);
  substitute_gpu(&gpu);
  return {&gpu, [](StandInGpu*) { substitute_gpu(nullptr); }};
}

StandInGpu::StandInGpu(int engines) { info_ = {.name = "stand-in", .engines = engines}; }

std::optional<std::string> StandInGpu::refusal(const Stream& stream) {
  if (stream.codec == refused_codec) return "the stand-in does not decode " + stream.codec;
  return std::nullopt;
}

Pool<WorkerContext>::Loan StandInGpu::context() {
  return {new StandInContext(*this), Pool<WorkerContext>::Return{}};
}

}  // namespace reelfeed::test
