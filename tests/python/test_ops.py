"""Operations in their text form, against Pillow and NumPy. test_torchvision.py has the others."""

import math
import re

import numpy as np
import pytest
from pictures import HEIGHT, WIDTH, batch_of, drawn, lossless, on_host, reelfeed, scene_file, scenes
from PIL import Image, ImageEnhance, ImageOps
from support import X264, copy_turned, ffmpeg_rgb, ffprobe, made, run


def first_frame(ops, device="cpu", file=None):
    with reelfeed.Video(file or scene_file(), ops=ops, device=device) as video:
        return on_host(video[0])


def in_floats(image, size, how):
    """Pillow's resize, without its rounding between the two axes."""
    planes = [np.array(plane.convert("F").resize(size, how)) for plane in image.split()]
    return np.stack(planes, -1).clip(0, 255)


def by_area(image, size):
    """Pillow's box is exact only for whole ratios, so the pixels are first repeated."""
    fine = (math.lcm(image.width, size[0]), math.lcm(image.height, size[1]))
    return in_floats(image.resize(fine, Image.NEAREST), size, Image.BOX)


def padded(image, size, corner, colour=(0, 0, 0)):
    canvas = Image.new("RGB", size, colour)
    canvas.paste(image, corner)
    return canvas


def picked(image, size):
    return image.resize(size, Image.NEAREST)


# ROUNDED allows for our rounding. Pillow's own 8-bit results are truncated, and some of its steps
# round on the way.
ROUNDED, PILLOW = 0.52, 2
OPERATIONS = {
    "resize=20x17:bicubic": (lambda x: in_floats(x, (20, 17), Image.BICUBIC), ROUNDED),
    "resize=159x38:bicubic": (lambda x: in_floats(x, (159, 38), Image.BICUBIC), ROUNDED),
    "resize=31x70:lanczos": (lambda x: in_floats(x, (31, 70), Image.LANCZOS), ROUNDED),
    "resize=20x50:area": (lambda x: by_area(x, (20, 50)), ROUNDED),
    "resize=21x77:nearest": (lambda x: picked(x, (21, 77)), 0),
    "vflip,resize=53x19:nearest": (lambda x: picked(ImageOps.flip(x), (53, 19)), 0),
    "resize=38:shrink": (lambda x: x, 0),
    "resize=64:shrink": (lambda x: x, 0),
    "resize=19:shrink:nearest": (lambda x: picked(x, (27, 19)), 0),
    "fit=30x30": (lambda x: in_floats(x, ImageOps.contain(x, (30, 30)).size, 2), ROUNDED),
    "fit=300x57": (lambda x: in_floats(x, (80, 57), Image.BILINEAR), ROUNDED),
    "fit=300x57:shrink": (lambda x: x, 0),
    "cover=20x20": (lambda x: in_floats(x, (28, 20), Image.BILINEAR)[:, 4:24], ROUNDED),
    "cover=106x20": (lambda x: in_floats(x, (106, 76), Image.BILINEAR)[28:48], ROUNDED),
    "pad=60x41": (lambda x: padded(x, (60, 41), (3, 1)), 0),
    "pad=60x41+7+0:114": (lambda x: padded(x, (60, 41), (7, 0), (114,) * 3), 0),
    "border=1/2/3/4:9/99/199": (lambda x: ImageOps.expand(x, (1, 2, 3, 4), (9, 99, 199)), 0),
    "hflip,border=5/0/0/2:200,rotate=90,crop=30x50+1+2,vflip,invert": (
        lambda x: (
            255
            - np.rot90(ImageOps.expand(ImageOps.mirror(x), (5, 0, 0, 2), (200,) * 3), -1)[
                51:1:-1, 1:31
            ]
        ),
        0,
    ),
    "border=4:255,resize=20x20": (
        lambda x: in_floats(ImageOps.expand(x, 4, "white"), (20, 20), Image.BILINEAR),
        ROUNDED,
    ),
    "posterize=3": (lambda x: ImageOps.posterize(x, 3), 0),
    "solarize=100": (lambda x: ImageOps.solarize(x, 100), 0),
    "equalize": (ImageOps.equalize, 0),
    "crop=9x9+0+0,equalize": (lambda x: ImageOps.equalize(x.crop((0, 0, 9, 9))), 0),
    "equalize,crop=9x9+0+0": (lambda x: ImageOps.equalize(x).crop((0, 0, 9, 9)), 0),
    "autocontrast": (ImageOps.autocontrast, 1),
    "crop=1x1+0+0,autocontrast": (lambda x: x.crop((0, 0, 1, 1)), 0),
    "sharpness=1.9": (lambda x: ImageEnhance.Sharpness(x).enhance(1.9), PILLOW),
    "sharpness=0,hflip,crop=20x20+0+5": (
        lambda x: ImageOps.mirror(ImageEnhance.Sharpness(x).enhance(0)).crop((0, 5, 20, 25)),
        1,
    ),
}


@pytest.mark.parametrize("ops", OPERATIONS)
def test_operation_matches_pillow(ops, device):
    reference, tolerance = OPERATIONS[ops]
    wanted = np.array(reference(Image.fromarray(scenes()[0])), float)
    got = first_frame(ops, device)
    assert got.shape == wanted.shape
    assert abs(got - wanted).max() <= tolerance


# From smart_resize() of qwen-vl-utils.
@pytest.mark.parametrize(
    ("source", "arguments", "wanted"),
    [
        ("640x360", "28:602112", (644, 364)),
        ("640x360", "28:50176", (280, 168)),
        ("70x98", "28:50176", (56, 112)),
        ("30x17", "28:50176", (84, 56)),
        ("400x400", "28:50176", (224, 224)),
        ("180x320", "32:30000", (128, 224)),
        ("53x38", "14:99999:20000", (168, 126)),
    ],
)
def test_smart_resize_gives_qwens_sizes(source, arguments, wanted):
    frame = first_frame(f"resize={source}:nearest,smart_resize={arguments}:nearest")
    assert frame.shape[1::-1] == wanted


def test_smart_resize_is_bicubic():
    assert (first_frame("smart_resize=8:9999") == first_frame("resize=56x40:bicubic")).all()


MASK_FILES = {
    "gray.mkv": ("-c:v", "ffv1"),
    "gray.mp4": ("-c:v", "libx264", "-qp", 0, "-pix_fmt", "gray", "-color_range", "pc"),
    "rgb.mp4": ("-c:v", "libx264rgb", "-qp", 0),
    "gray.png": ("-pix_fmt", "gray"),
    "rgb.png": ("-pix_fmt", "rgb24"),
}


@pytest.mark.parametrize("name", MASK_FILES)
def test_nearest_leaves_the_values_of_a_mask_alone(name, device):
    mask = np.random.default_rng(2).permutation(np.arange(48 * 30) % 256).astype(np.uint8)
    mask = mask.reshape(30, 48)
    file = lossless(f"mask-{name}", mask[None], *MASK_FILES[name])
    got = first_frame("resize=80x20:nearest,pad=80x22:255", device, file)
    wanted = ImageOps.expand(picked(Image.fromarray(mask), (80, 20)), (0, 1), 255)
    assert (got == np.array(wanted)[..., None]).all()


def test_masks_of_another_size_are_fitted_without_new_values(tmp_path, device):
    for number, side in enumerate((32, 50)):
        stripes = np.tile(np.uint8([0, 200]), (side, side // 2))
        Image.fromarray(stripes).save(tmp_path / f"{number}.png")
    with reelfeed.Video(tmp_path, ops="resize=99:shrink:nearest", device=device) as video:
        assert set(np.unique(on_host(video[1]))) == {0, 200}


def test_a_mask_gets_the_same_crops_without_the_changes_of_colour():
    geometry = ("random_resized_crop=16x16:nearest", "random_hflip")
    unseen = "color_jitter=0.0001,random_erase=0,random_apply=0.5(random_gray=0)"
    assert (drawn(",".join(geometry), 30) == drawn(f",{unseen},".join(("", *geometry)), 30)).all()


@pytest.mark.parametrize(
    ("ops", "reach"),
    [
        ("random_resized_crop=40x30:nearest,random_hflip,random_vflip,rotate=90", 0.5),
        ("cover=20x45:nearest,rotate=-90,border=3/1/0/2,random_crop=60x9:pad_if_needed", 0.5),
        ("random_resize=20:60:nearest,crop=20x20,random_choice(rotate=180,rotate=270,hflip)", 0.5),
        ("random_affine=180:translate_x=.2:scale=.3:shear_y=20,hflip,crop=30x30+5+1", 0.5),
        # The pixel is rounded after each of two steps, and a rotation turns that error.
        ("random_affine=90,rotate=90,fit=90x90:nearest,pad=90x90", 1.3),
    ],
)
@pytest.mark.parametrize("stored", ["plain", "turned"])
def test_the_matrix_tells_where_each_pixel_came_from(ops, reach, stored, device):
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    file = lossless(
        "places.mp4", np.uint8([np.stack([x, y, 0 * x + 255], -1)]), *MASK_FILES["rgb.mp4"]
    )
    if stored == "turned":
        aspect = ("-bsf:v", "h264_metadata=sample_aspect_ratio=4/3")
        file = copy_turned(file, "turned.mp4", *aspect)
    upright = first_frame("", device, file)
    assert upright.shape[:2] == ((WIDTH, HEIGHT) if stored == "turned" else (HEIGHT, WIDTH))
    place_of = np.zeros((WIDTH, HEIGHT, 2))
    place_of[upright[..., 0], upright[..., 1]] = (
        np.dstack(np.indices(upright.shape[:2])[::-1]) + 0.5
    )

    batch = batch_of(ops, 12, device, file=file)
    for (frame,), matrix in zip(on_host(batch.frames), np.asarray(batch.transform), strict=True):
        rows, columns = np.nonzero(frame[..., 2])  # The others are padding.
        told = np.linalg.solve(matrix, [columns + 0.5, rows + 0.5, np.ones(len(rows))])[:2].T
        shown = place_of[frame[rows, columns, 0], frame[rows, columns, 1]]
        assert abs(told - shown).max() <= reach + 1e-3


def test_the_matrix_follows_rand_augment():
    dot = np.zeros((1, HEIGHT, WIDTH), np.uint8)
    dot[0, 20:26, 30:36] = 160
    batch = batch_of("rand_augment=2:4:bilinear", 60, file=lossless("dot.mkv", dot))
    places = np.asarray(batch.transform) @ (33, 23, 1)
    frames = on_host(batch.frames)[:, 0, ..., 0]
    visible = frames.any((1, 2))  # A dot that was made white is black once it is solarized.
    assert len(np.unique(places[visible].round(), axis=0)) > 10
    y, x = np.mgrid[:HEIGHT, :WIDTH] + 0.5
    for frame, place in zip(frames[visible], places[visible], strict=True):
        bright = frame > (int(frame.min()) + int(frame.max())) / 2
        assert abs([x[bright].mean(), y[bright].mean()] - place[:2]).max() < 0.6


def test_a_clip_is_drawn_once_and_a_seed_repeats(device):
    ops = "random_resize=20:30,random_crop=16x16,color_jitter=.4:.4:.4:.1,rand_augment=2:9"
    ops += ",random_gray,random_erase=1:noise=50,random_blur"
    clips = drawn(ops, 24, device, frames=(0, 1, 0))
    assert (clips[:, 0] == clips[:, 2]).all()
    assert len(np.unique(clips[:, 0], axis=0)) == 24
    assert (clips == drawn(ops, 24, device, frames=(0, 1, 0))).all()
    assert (clips != drawn(ops, 24, device, frames=(0, 1, 0), seed=5)).any()


def test_random_resize_takes_every_size_of_its_range():
    clips = [(0, [0])] * 40
    with reelfeed.Loader([scene_file()], clips=clips, ops="random_resize=10:12") as loader:
        sizes = {tuple(batch.frames.shape[2:4]) for batch in loader}
    assert sizes == {(10, 14), (11, 15), (12, 17)}


def test_a_video_can_be_letterboxed(device):
    source = ("-f", "lavfi", "-i", "color=0x808080:s=64x48,setsar=4/3")
    wide = made("wide-grey.mp4", *source, "-frames:v", 1, *X264)
    run(wide, "-o", "fit.mp4", "--ops", "fit=48x48:bicubic", device=device)
    assert ffprobe("fit.mp4", "stream=width,height")["streams"] == [{"width": 48, "height": 28}]
    run(wide, "-o", "box.mp4", "--ops", "fit=32x32,pad=32x32:255", "--crf", 1, device=device)
    wanted = np.full((32, 32, 3), 255)
    wanted[7:25] = 128
    assert abs(ffmpeg_rgb("box.mp4", (32, 32))[0] - wanted).max() <= 4  # The encoder's loss.


@pytest.mark.parametrize(
    ("ops", "message"),
    [
        ("pad=40x40", f"no room for the frame, which is {WIDTH}x{HEIGHT}; fit=40x40"),
        ("pad=60x60:256", "expected pad="),
        ("border=32768", "over the limit"),
        ("resize=8x8:cubic", ":bicubic"),
        ("resize=8x8:nearest:area", "expected resize="),
        ("smart_resize=28:700", "at least the square of MULTIPLE"),
        ("random_resize=320:256", "expected random_resize="),
        ("color_jitter=0.4:0.4:0.4:0.6", "a hue up to 0.5"),
        ("rand_augment=2:31", "magnitude below the bins"),
        ("random_apply=0.5(gray", "parentheses do not match"),
        ("random_apply=0.5(tonemap)", "cannot be random"),
        ("random_choice()", "expected random_choice("),
        ("gray(invert)", "gray takes no value"),
        ("random_apply(" * 9 + ")" * 9, "more than 8 deep"),
    ],
)
def test_a_wrong_operation_is_explained(ops, message):
    with pytest.raises((reelfeed.UsageError, reelfeed.InputError), match=re.escape(message)):
        drawn(ops, 1)
