#include "curate/array_output.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <mutex>

#include "core/arithmetic.hpp"
#include "curate/parts_plan.hpp"
#include "io/byte_source.hpp"

namespace reelfeed {
namespace {

/// A part begins with row_format(), padded with spaces, and then has the rows.
constexpr std::int64_t kPartHeaderBytes = 512;

/// As in "<f4 3, 4".
std::string row_format(const Tensor& rows) {
  constexpr std::array kTypes{"|u1", "<f2", "", "<f4", "<f8", "<i8"};
  return fmt::format("{} {}", kTypes.at(static_cast<int>(rows.dtype)),
                     fmt::join(std::span(rows.shape).subspan(1), ", "));
}

[[noreturn]] void refuse_mixed_rows(std::string_view a, std::string_view b) {
  throw Error(fmt::format("fn returned arrays of ({}) and of ({}) for frames of one video", a, b));
}

class RowSink final : public FrameSink {
 public:
  explicit RowSink(const Task& task) : file_(task.address.staging, part_of(task)) {}

  void put(WorkerContext& /*context*/, const Frame& /*frame*/, std::int64_t /*number*/,
           std::int64_t /*place*/) override {
    throw Error("a .npy file takes only what a function returns");
  }

  void put_rows(const Tensor& rows, std::int64_t place) override {
    const StageScope scope(Stage::write);
    const std::string format = row_format(rows);
    const std::lock_guard lock(mutex_);
    if (format_.empty()) format_ = format;
    if (format != format_) refuse_mixed_rows(format_, format);
    const std::int64_t row_bytes = static_cast<std::int64_t>(rows.bytes()) / rows.shape[0];
    write_at(file_, kPartHeaderBytes + place * row_bytes, {rows.data(), rows.bytes()});
  }

  void finish() override {
    const StageScope scope(Stage::write);
    write_at(file_, 0, bytes_of_text(fmt::format("{:{}}", format_, kPartHeaderBytes)));
    file_.sync();
    file_.commit(true);
  }

 private:
  StagedFile file_;
  std::mutex mutex_;
  std::string format_;
};

std::string format_of_part(const ByteSource& part) {
  std::string text(kPartHeaderBytes, ' ');
  part.read(0, {reinterpret_cast<std::uint8_t*>(text.data()), text.size()});
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

/// Version 1.0 of NumPy's format: a mark, the length of a Python dict, and that dict, padded so
/// that the data starts at a multiple of 64 bytes.
std::string npy_header(const std::string& format, std::size_t frames) {
  constexpr std::size_t kBeforeDict = 10;
  const std::size_t space = std::min(format.find(' '), format.size());
  std::string dict = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({},{}), }}",
                                 format.substr(0, space), frames, format.substr(space));
  dict.resize(round_up(kBeforeDict + dict.size() + 1, 64) - kBeforeDict - 1, ' ');
  dict += '\n';
  return std::string("\x93NUMPY\x01\x00", 8) + static_cast<char>(dict.size() % 256) +
         static_cast<char>(dict.size() / 256) + dict;
}

class ArrayPlan final : public PartsPlan {
 public:
  using PartsPlan::PartsPlan;

 private:
  Assemble assemble(const SourcePlan& plan, const Parts& parts) const override {
    return [parts, frames = plan.frames.size()](StagedFile& file, CancelToken& cancel) {
      const StageScope scope(Stage::write);
      const std::string format = format_of_part(*open_source(parts.front()));
      file.append(npy_header(format, frames));
      std::vector<std::uint8_t> block(1 << 20);
      for (const auto& path : parts) {
        const auto part = open_source(path);
        if (format_of_part(*part) != format) refuse_mixed_rows(format, format_of_part(*part));
        for (std::int64_t at = kPartHeaderBytes; at < part->size(); at += std::ssize(block)) {
          cancel.heartbeat();
          const auto some = std::span(block).first(std::min(std::ssize(block), part->size() - at));
          part->read(at, some);
          file.append(some);
        }
      }
      return std::vector<std::string>();
    };
  }
};

class ArrayOutput final : public CustomOutput {
 public:
  std::unique_ptr<OutputPlan> plan(const Settings& settings,
                                   std::span<const Source> sources) const override {
    return std::make_unique<ArrayPlan>(settings, sources);
  }
  std::unique_ptr<FrameSink> open(const Task& task, CancelToken& /*cancel*/) const override {
    return std::make_unique<RowSink>(task);
  }
};

}  // namespace

std::shared_ptr<const CustomOutput> array_output() { return std::make_shared<ArrayOutput>(); }

}  // namespace reelfeed
