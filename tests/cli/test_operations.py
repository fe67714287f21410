import functools

import numpy as np
import pytest
import reference as ref
from PIL import Image, ImageEnhance, ImageOps
from support import X264, ffmpeg_rgb, load, made, psnr, rgb, run

SIZE = (322, 194)


def colourful():
    """Saturated colours with sharp edges, some of them outside the RGB cube."""
    source = ("-f", "lavfi", "-i", "testsrc2=s={}x{},noise=alls=12".format(*SIZE))
    return made("colourful.mp4", *source, "-frames:v", 1, *X264, "-colorspace", "bt709")


@functools.cache
def decoded():
    return ref.decode(colourful(), SIZE)[0]


def enhanced(kind, factor):
    return ref.by_pillow(lambda image: kind(image).enhance(factor))


def against_mid_grey(image):
    return Image.blend(Image.new("RGB", image.size, (128,) * 3), image, 0.7)


# Against floating point, the only error is the final rounding, a tenth of a level in the
# fixed-point path, and the tail of a Gaussian. Pillow is given rounded RGB (0.5 times the gain)
# and truncates its result (1), and we round ours (0.5).
EXACT, PILLOW = 0.65, 2.6

OPERATIONS = {
    "": (lambda x: x, EXACT),
    "invert": (ref.by_pillow(ImageOps.invert), 1),
    "gray": (ref.by_pillow(ImageOps.grayscale), 1),
    "resize=100x70": (lambda x: ref.resize(x, 100, 70), EXACT),
    "resize=500x211": (lambda x: ref.resize(x, 500, 211), EXACT),
    "resize=7x3": (lambda x: ref.resize(x, 7, 3), EXACT),
    "resize=97": (lambda x: ref.resize(x, 161, 97), EXACT),
    "crop=101x50+33+7": (lambda x: x[7:57, 33:134], EXACT),
    "crop=100x100": (lambda x: x[47:147, 111:211], EXACT),
    "hflip": (np.fliplr, EXACT),
    "vflip": (np.flipud, EXACT),
    "rotate=90": (lambda x: np.rot90(x, -1), EXACT),
    "rotate=180": (lambda x: np.rot90(x, 2), EXACT),
    "rotate=-90": (np.rot90, EXACT),
    "brightness=1.4": (enhanced(ImageEnhance.Brightness, 1.4), PILLOW),
    "saturation=1.5": (enhanced(ImageEnhance.Color, 1.5), PILLOW),
    "contrast=0.7": (ref.by_pillow(against_mid_grey), PILLOW),
    "contrast=1.8": (lambda x: 127.5 + 1.8 * (ref.clamp(x) - 127.5), EXACT),
    "gamma=2.2": (lambda x: ref.gamma(x, 2.2), 1),
    "blur=0.8": (lambda x: ref.blur(x, 0.8), EXACT),
    "blur=6": (lambda x: ref.blur(x, 6), EXACT),
    "sharpen=1.5": (lambda x: ref.sharpen(x, 1.5), EXACT),
    "hflip,crop=200x90+10+20,rotate=90,resize=45x80,crop=30x30+1+40,invert": (
        lambda x: 255 - ref.resize(np.rot90(x[20:110, ::-1][:, 10:210], -1), 45, 80)[40:70, 1:31],
        EXACT,
    ),
    "gamma=0.5,resize=80x50,brightness=2,blur=2,vflip": (
        lambda x: ref.blur(2 * ref.resize(ref.gamma(x, 0.5), 80, 50), 2)[::-1],
        EXACT,
    ),
}


@pytest.mark.parametrize("ops", OPERATIONS)
def test_operation_matches_its_reference(ops, device):
    apply, tolerance = OPERATIONS[ops]
    want = ref.clamp(apply(decoded())).astype(float)
    size = want.shape[1::-1]
    (got,) = rgb(colourful(), "--ops", ops, size=size, device=device)
    assert abs(got - want).max() <= tolerance
    if device == "cuda":
        assert abs(np.int16(got) - rgb(colourful(), "--ops", ops, size=size)[0]).max() <= 1


def test_input_colorspace_overrides_the_tag():
    (want,) = ref.decode(colourful(), SIZE, kr=0.299, kb=0.114)
    (got,) = rgb(colourful(), "--input-colorspace", "bt601", size=SIZE)
    assert abs(got - ref.clamp(want)).max() <= EXACT


@pytest.mark.parametrize("ops", ["invert", "rotate=90,resize=151x201", "saturation=0.5"])
def test_jpeg_holds_the_same_picture_as_png(ops, device):
    run(colourful(), "-o", "a.png", "--ops", ops, device=device)
    run(colourful(), "-o", "a.jpg", "--ops", ops, "--quality", 97, device=device)
    want = load("a.png")
    Image.fromarray(want).save("pillow.jpg", quality=97, subsampling="4:2:0")
    # Chroma that is shifted, or has the wrong matrix, costs 3 dB or more.
    assert psnr(load("a.jpg"), want) >= psnr(load("pillow.jpg"), want) - 1


def test_quality_is_that_of_libjpeg(device):
    run(colourful(), "-o", "a.jpg", "--quality", 60, device=device)
    Image.new("RGB", (16, 16)).save("pillow.jpg", quality=60)
    with Image.open("a.jpg") as ours, Image.open("pillow.jpg") as theirs:
        assert ours.quantization == theirs.quantization


def test_video_through_rgb_keeps_chroma_in_place(device):
    run(colourful(), "-o", "direct.mp4", "--crf", 0, device=device)
    run(colourful(), "-o", "through.mp4", "--crf", 0, "--ops", "brightness=1", device=device)
    (source,) = ref.decode(colourful(), SIZE)
    assert np.array_equal(ffmpeg_rgb("direct.mp4", SIZE), ffmpeg_rgb(colourful(), SIZE))
    (through,) = ref.decode("through.mp4", SIZE)
    errors = [
        psnr(
            ref.clamp(source),
            ref.clamp((1 - abs(f)) * through + abs(f) * np.roll(through, int(np.sign(f)), 1)),
        )
        for f in (-0.5, 0, 0.5)
    ]
    assert np.argmax(errors) == 1
