#include "media/annex_b.hpp"

#include <utility>

#include "media/bitstream.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed {

AnnexB::AnnexB(const Stream& stream) {
  const Bitstream bitstream(stream);
  if (!bitstream.length_prefixed()) {
    if (bitstream.reorders()) first_ = stream.extradata;
    return;
  }
  AVBSFContext* filter = nullptr;
  const auto* kind = av_bsf_get_by_name((stream.codec + "_mp4toannexb").c_str());
  if (kind) av_bsf_alloc(kind, &filter);
  filter_ = av::own(filter);
  filter->par_in->codec_id = av::codec_id(stream.codec);
  av::set_extradata(filter->par_in->extradata, filter->par_in->extradata_size, stream.extradata);
  if (av_bsf_init(filter) < 0) throw InputError(stream.path, "its parameter sets are damaged");
  const AVCodecParameters& out = *filter->par_out;
  first_.assign(out.extradata, out.extradata + out.extradata_size);
}

Bytes AnnexB::convert(AVPacket& packet) {
  if (filter_ && (av_bsf_send_packet(filter_.get(), &packet) < 0 ||
                  av_bsf_receive_packet(filter_.get(), &packet) < 0)) {
    return {};
  }
  if (std::exchange(started_, true)) return av::bytes_of(packet);
  first_.insert(first_.end(), packet.data, packet.data + packet.size);
  return first_;
}

}  // namespace reelfeed
