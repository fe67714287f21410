// What an output keeps of its source's tags, chapters and attachments. Only tags that are named
// here are copied, since cameras record the location under many names.
#pragma once
#include <string>
#include <vector>

#include "media/muxer.hpp"

namespace reelfeed {

/// The title and the creation time.
void copy_file_tags(const AVFormatContext& source, Muxer& muxer);

/// The language and the title.
void copy_stream_tags(const AVStream& in, AVStream& out, const Muxer& muxer);

/// The timecode of the frame that `in` shows at `start` seconds on the source's clock, if it has
/// timecodes and `out` has a frame rate for which they are defined.
void copy_timecode(const AVFormatContext& source, const AVStream& in, AVStream& out, double start);

/// The chapters, cut to `from`..`to`, with `origin` as the new 0. All are seconds on the source's
/// clock.
void copy_chapters(const AVFormatContext& source, Muxer& muxer, double origin, double from,
                   double to);

/// The fonts, if the container has attachments. Returns the names of those and of the other
/// attachments that are left out. Call it after all other streams are added.
std::vector<std::string> copy_fonts(const AVFormatContext& source, Muxer& muxer);

void set_tag(AVDictionary*& tags, const char* key, const std::string& value);

/// The value of a tag, or an empty string.
std::string tag_of(const AVDictionary* tags, const char* key);

}  // namespace reelfeed
