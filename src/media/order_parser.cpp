#include "media/order_parser.hpp"

namespace reelfeed {

OrderParser::OrderParser(const Stream& stream)
    : parser_(av::own(av_parser_init(av::codec_id(stream.codec)))),
      context_(av::own(avcodec_alloc_context3(nullptr))) {
  parser_->flags |= PARSER_FLAG_COMPLETE_FRAMES;
  context_->codec_type = AVMEDIA_TYPE_VIDEO;
  context_->codec_id = av::codec_id(stream.codec);
  av::set_extradata(context_->extradata, context_->extradata_size, stream.extradata);
}

int OrderParser::order_of(Bytes packet) {
  std::uint8_t* out = nullptr;
  int out_size = 0;
  av_parser_parse2(parser_.get(), context_.get(), &out, &out_size, packet.data(),
                   static_cast<int>(packet.size()), AV_NOPTS_VALUE, AV_NOPTS_VALUE, -1);
  return parser_->output_picture_number;
}

int OrderParser::parity() const {
  if (context_->codec_id != AV_CODEC_ID_H264) return 0;
  if (parser_->picture_structure == AV_PICTURE_STRUCTURE_TOP_FIELD) return 1;
  return parser_->picture_structure == AV_PICTURE_STRUCTURE_BOTTOM_FIELD ? -1 : 0;
}

void OrderParser::note_fields(const PacketHeader& header, const Bitstream& bitstream) {
  if (context_->codec_id != AV_CODEC_ID_H264) return;
  codes_fields_ |= parity() != 0 || bitstream.has_mbaff();
  repeats_fields_ |= parser_->repeat_pict > 1;
  if (field_order_ != FieldOrder::progressive) return;
  // The parser goes by pic_struct or else by the fields' order counts, which some progressive
  // streams also let differ.
  const bool ordered = parser_->field_order > AV_FIELD_PROGRESSIVE &&
                       (header.timing_sei || bitstream.allows_fields());
  if (parity() != 0) {
    field_order_ = parity() > 0 ? FieldOrder::top_first : FieldOrder::bottom_first;
  } else if (ordered && parser_->field_order == AV_FIELD_BB) {
    field_order_ = FieldOrder::bottom_first;
  } else if (ordered || (bitstream.has_mbaff() && !header.timing_sei)) {
    field_order_ = FieldOrder::top_first;
  }
}

FieldOrder OrderParser::field_order() const {
  // Film with soft pulldown signals fields too, but its frames are progressive.
  return repeats_fields_ && !codes_fields_ ? FieldOrder::progressive : field_order_;
}

}  // namespace reelfeed
