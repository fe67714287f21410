// Writes two frames for each second of a video as JPEGs, 256 pixels on their shorter side.
#include <iostream>
#include <reelfeed/probe.hpp>
#include <reelfeed/run.hpp>

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: extract_frames VIDEO FOLDER\n";
    return 2;
  }
  try {
    const reelfeed::VideoInfo video = reelfeed::probe(argv[1]).front();
    const reelfeed::RunReport report = reelfeed::run(
        {.inputs = {argv[1]}, .output = argv[2], .ops = "resize=256", .selection = {.fps = 2}});
    std::cout << report.frames << " of " << video.frames << " frames, on " << report.device << "\n";
  } catch (const reelfeed::Error& error) {
    std::cerr << error.what() << "\n";
    return 1;
  }
}
