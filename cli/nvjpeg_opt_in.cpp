namespace reelfeed::gpu {

/// Lets src/gpu/nvjpeg.cpp load the plug-in that shortens nvJPEG's start.
extern const bool kLinkedIntoCommand = true;

}  // namespace reelfeed::gpu
