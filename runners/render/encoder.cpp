#include "runners/render/encoder.hpp"

#include <bit>
#include <cstdlib>
#include <utility>

#include <fcntl.h>
#include <unistd.h>

#include "harl/core/system/files.hpp"
#include "harl/core/util/text.hpp"

namespace harl::render {
namespace {

/// Browsers need H.264 in 4:2:0, start sooner with the index in front, and guess the colours unless
/// they are named. Without a `-c:v`, ffmpeg would fall back on a codec that they do not play.
constexpr std::string_view kToMp4 =
    "-vf scale=out_color_matrix=bt709,format=yuv420p,"
    "setparams=color_primaries=bt709:color_trc=iec61966-2-1:colorspace=bt709 "
    "-c:v h264 -crf 20 -preset veryfast -threads 2 -movflags +faststart -f mp4 /dev/fd/3";

/// A GIF's palette depends on all its frames. One pass would hold them all in memory.
constexpr std::string_view kToFramesAndPalette =
    "-c:v qtrle -pix_fmt rgb24 -f mov /dev/fd/3 -vf palettegen -c:v png -f image2pipe /dev/fd/4";
/// Dither would flicker, and double the size.
constexpr std::string_view kToGif =
    "-f mov -i /dev/fd/3 -f png_pipe -i /dev/fd/4 "
    "-lavfi paletteuse=dither=none:diff_mode=rectangle -loop 0 -f gif /dev/fd/5";

/// It is on the disk that the clip goes to, since a temporary folder may be small.
Descriptor nameless_file_beside(const std::filesystem::path& file) {
  std::string name = (file.parent_path() / ".harl-clip-XXXXXX").string();
  const std::string attempt = "write " + in_quotes(file.string());
  Descriptor descriptor(mkostemp(name.data(), O_CLOEXEC), attempt);
  unlink(name.c_str());
  return descriptor;
}

std::vector<std::string> first_arguments(Format format, Size size, int fps) {
  return split(text("-f rawvideo -pix_fmt {} -s {}x{} -framerate {} -i pipe:0 {}",
                    std::endian::native == std::endian::little ? "bgr0" : "0rgb", size.width,
                    size.height, fps, format == Format::kMp4 ? kToMp4 : kToFramesAndPalette),
               ' ');
}

}  // namespace

Encoder::Encoder(std::filesystem::path file, Format format, Size size, int fps)
    : file_(std::move(file)),
      format_(format),
      video_(nameless_file_beside(file_)),
      palette_(nameless_file_beside(file_)),
      first_pass_(first_arguments(format, size, fps), {&video_, &palette_}) {}

void Encoder::finish() {
  first_pass_.finish();
  if (format_ == Format::kMp4) return write_file_atomically(file_, content_of(video_.get()));
  const Descriptor gif = nameless_file_beside(file_);
  Ffmpeg(split(kToGif, ' '), {&video_, &palette_, &gif}).finish();
  write_file_atomically(file_, content_of(gif.get()));
}

}  // namespace harl::render
