"""torchvision's transforms as `ops`, against what they do themselves."""

import pickle
import re

import numpy as np
import pytest
from pictures import HEIGHT, WIDTH, batch_of, drawn, on_host, reelfeed, scene_file, scenes

torch = pytest.importorskip("torch")
v2 = pytest.importorskip("torchvision.transforms.v2")
F = v2.functional

FLOATS = v2.ToDtype(torch.float32, scale=True)
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
NORMALIZE = v2.Normalize(MEAN, STD)
MODE = v2.InterpolationMode


def frames():
    return torch.from_numpy(scenes()).permute(0, 3, 1, 2)


def fixed(**values):
    return {name: (value, value) for name, value in values.items()}


# Each of these draws the same every time.
FIXED = [
    v2.Resize(21),
    v2.Resize(30, max_size=35),
    v2.Resize(None, max_size=30),
    v2.Resize((50, 20), MODE.BICUBIC),
    v2.Resize((20, 90), MODE.BICUBIC, antialias=False),
    v2.Resize((11, 17), antialias=False),
    v2.Resize((26, 70), MODE.NEAREST),
    v2.Resize((27, 71), MODE.NEAREST_EXACT),
    v2.Compose([v2.RandomHorizontalFlip(1), v2.Resize((20, 20), MODE.NEAREST)]),
    v2.CenterCrop((31, 20)),
    v2.CenterCrop((41, 22)),
    v2.Pad(3),
    v2.Pad((1, 4), fill=(0.2, 0.4, 1)),
    v2.Pad((1, 2, 3, 4), fill={"others": 0.5}),
    v2.RandomCrop((HEIGHT + 6, WIDTH + 4), padding=(1, 2, 3, 4), fill=1),
    v2.RandomResizedCrop(16, scale=(1, 1), ratio=(0.5, 0.6), interpolation=MODE.BICUBIC),
    v2.RandomResize(20, 21),
    v2.RandomVerticalFlip(1),
    v2.RandomRotation((25, 25), fill=0.5),
    v2.RandomRotation((-100, -100), MODE.BILINEAR, fill=None),
    v2.RandomAffine((10, 10), shear=(12, 12, -20, -20), **fixed(scale=1.3)),
    v2.Compose([v2.RandomRotation((9, 9)), v2.RandomHorizontalFlip(1), v2.CenterCrop((30, 60))]),
    v2.GaussianBlur((5, 3), 1.5),
    v2.GaussianBlur(23, 2),
    v2.ColorJitter(**fixed(brightness=1.4)),
    v2.ColorJitter(**fixed(contrast=1.7)),
    v2.ColorJitter(**fixed(contrast=0.3)),
    v2.ColorJitter(**fixed(saturation=1.8)),
    *(v2.ColorJitter(**fixed(hue=hue)) for hue in (-0.5, -0.03, 0.1, 0.45)),
    v2.Grayscale(3),
    v2.RandomGrayscale(1),
    v2.RandomInvert(1),
    v2.RandomSolarize(0.6 + 1e-4, 1),
    v2.RandomAdjustSharpness(2.5, 1),
    v2.RandomAutocontrast(1),
    v2.RandomEqualize(1),
    v2.RandomApply([v2.RandomInvert(1)], 0),
    v2.RandomChoice([v2.RandomInvert(1), v2.Compose([v2.Pad(1), v2.Grayscale(3)])], [0, 1]),
]


def name_of(transform):
    return type(transform).__name__


@pytest.mark.parametrize("transform", FIXED, ids=name_of)
def test_pixels(transform, device):
    pipeline = v2.Compose([FLOATS, transform])
    wanted = pipeline(frames()).clamp(0, 1).numpy()
    (got,) = drawn(pipeline, 1, device, frames=(0, 1), layout="TCHW")
    assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
    # Samples have 16 bits between passes, and torchvision's grey weighs red as 0.2989.
    assert abs(got - wanted).max() < 0.05 / 255


@pytest.mark.parametrize(
    "transforms",
    [
        [v2.ToImage(), v2.Pad(2, fill=77), v2.RandomSolarize(128, 1), v2.RandomPosterize(2, 1)],
        [v2.ToDtype(torch.float32), v2.Normalize([127.5], [127.5])],
        [v2.ToDtype({torch.Tensor: torch.float32}, scale=True), NORMALIZE, NORMALIZE],
        [FLOATS, NORMALIZE, v2.Resize(20), v2.Pad(2), v2.CenterCrop(30)],
        [v2.ConvertImageDtype(), v2.RandomHorizontalFlip(1), v2.ToDtype(torch.uint8, scale=True)],
    ],
)
def test_types_and_normalisation_in_a_video(transforms, device):
    wanted = v2.Compose(transforms)(frames()).numpy()
    with reelfeed.Video(scene_file(), ops=transforms, layout="TCHW", device=device) as video:
        got = on_host(pickle.loads(pickle.dumps(video))[:])
    with reelfeed.Video(scene_file(), layout="TCHW", device=device) as video:
        assert np.array_equal(on_host(video.replace(ops=transforms)[:]), got)
    assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
    assert abs(got.astype(float) - wanted).max() < 1e-4


def test_process_gives_its_function_what_the_transforms_make():
    given = []
    pipeline = torch.nn.Sequential(v2.Resize(20), FLOATS, NORMALIZE)

    def keep(batch):
        given.append(np.array(batch))
        return np.zeros(batch.shape, np.uint8)

    reelfeed.process(scene_file(), "a", ops=[pipeline], fn=keep, layout="TCHW", device="cpu")
    wanted = NORMALIZE(v2.Resize(20)(FLOATS(frames())))
    assert abs(np.concatenate(given) - wanted.numpy()).max() < 1e-4
    with pytest.raises(reelfeed.UsageError, match="there is no fn"):
        reelfeed.process(scene_file(), "b", ops=pipeline)


def test_the_matrix_moves_boxes_as_torchvision_does():
    from torchvision.tv_tensors import BoundingBoxes

    steps = [v2.Resize(57), v2.Pad((1, 2, 3, 4)), v2.RandomHorizontalFlip(1), v2.CenterCrop(52)]
    affine = v2.RandomAffine((15, 15), shear=(8, 8, 5, 5), **fixed(scale=0.8))
    box = BoundingBoxes([[18.0, 9, 30, 25]], format="XYXY", canvas_size=(HEIGHT, WIDTH))
    for ops in (steps, [*steps, affine], [v2.RandomRotation((20, 20)), v2.RandomVerticalFlip(1)]):
        (matrix,) = np.asarray(batch_of(ops, 1).transform)
        corners = (matrix @ [[18, 30, 18, 30], [9, 9, 25, 25], [1, 1, 1, 1]])[:2]
        _, wanted = v2.Compose(ops)(frames()[0], box)
        assert abs(np.r_[corners.min(1), corners.max(1)] - wanted.numpy()).max() < 1e-3


def features(pictures):
    """Means of parts and of channels, and measures of contrast, colour and detail."""
    top, left = pictures.shape[2] // 3, pictures.shape[3] // 3
    columns = [
        *pictures.mean((2, 3)).T,
        pictures[:, 0, :top, :left].mean((1, 2)),
        pictures[:, 1, -top:].mean((1, 2)),
        pictures[:, 2, :, -left:].mean((1, 2)),
        pictures.std((2, 3)).mean(1),
        pictures.std(1).mean((1, 2)),
        abs(np.diff(pictures, axis=2)).mean((1, 2, 3)),
        abs(np.diff(pictures, axis=3)).mean((1, 2, 3)),
    ]
    return np.sort(columns)


def distance(ours, theirs):
    """The greatest Kolmogorov-Smirnov distance of a feature, if rounding does not count."""
    return max(
        (np.arange(1, len(a) + 1) - np.searchsorted(b, a + 1e-4)).max() / len(a)
        for pair in zip(features(ours), features(theirs), strict=True)
        for a, b in (pair, pair[::-1])
    )


DRAWS = 500
# Two samples of one distribution are further apart than this once in 20,000 times.
BY_CHANCE = 2.3 * (2 / DRAWS) ** 0.5
# Each comes with one that is a little different, which shows that the test can tell.
RANDOM = [
    (v2.RandomResizedCrop(12), "random_resized_crop=12x12:0.4"),
    (v2.RandomResizedCrop(12, (0.3, 0.6), (1, 3)), "random_resized_crop=12x12:scale=0.3..0.6"),
    (v2.RandomCrop((44, 12), pad_if_needed=True), "pad=53x44,random_crop=12x44"),
    (
        v2.Compose([v2.RandomResize(12, 15), v2.CenterCrop(12)]),
        "random_resize=12:15:torchvision,crop=12x12:torchvision",
    ),
    (v2.RandomHorizontalFlip(0.25), "random_hflip"),
    (v2.RandomGrayscale(0.4), "random_gray"),
    (v2.ColorJitter(0.4, 0.4, 0.4, 0.1), "color_jitter=0.15:0.4:0.4:0.1"),
    (v2.RandomApply([v2.ColorJitter(hue=(0.1, 0.3))], 0.7), "color_jitter=0:0:0:0.1..0.3"),
    (v2.RandomErasing(0.9, ratio=(1, 5), value=1), "random_erase=0.9:fill=255:scale=0.02..0.2"),
    (v2.RandomAffine(20, (0.3, 0.1), (0.7, 1.2), 10), "random_affine=20:scale=0.7..1.2"),
    (v2.GaussianBlur(5), "random_blur=0.1..1:kernel=5x5"),
    (
        v2.RandomChoice([v2.RandomInvert(1), v2.Grayscale(3)], [3, 1]),
        "random_choice(invert,gray)",
    ),
]


@pytest.mark.parametrize(("transform", "other"), RANDOM, ids=name_of)
def test_distribution(transform, other):
    torch.manual_seed(0)
    picture = FLOATS(frames()[0])
    theirs = np.stack([transform(picture).numpy() for _ in range(DRAWS)])
    for ops, alike in ((transform, True), (other, False)):
        ours = drawn([FLOATS, ops], DRAWS, layout="TCHW")[:, 0]
        assert (distance(ours, theirs) < BY_CHANCE) == alike


@pytest.mark.parametrize(
    ("text", "transform"),
    [
        ("color_jitter=0.4:1.2:0.2:0.1", v2.ColorJitter(0.4, 1.2, 0.2, 0.1)),
        ("random_gray", v2.RandomGrayscale()),
        ("random_erase", v2.RandomErasing()),
        ("rand_augment=2:9", v2.RandAugment()),
        ("random_vflip", v2.RandomVerticalFlip()),
        ("random_hflip", v2.RandomHorizontalFlip()),
    ],
)
def test_the_text_has_torchvisions_defaults(text, transform):
    assert (drawn(text, 40) == drawn(transform, 40)).all()


def test_colour_jitter_takes_every_order():
    picture = FLOATS(frames()[0])
    steps = (lambda x: F.adjust_brightness(x, 1.8), lambda x: F.adjust_contrast(x, 0.4))
    orders = np.stack([steps[1](steps[0](picture)), steps[0](steps[1](picture))])
    jitter = v2.ColorJitter(**fixed(brightness=1.8, contrast=0.4))
    ours = drawn([FLOATS, jitter], 200, layout="TCHW")
    # The mean is that of levels of 8 bits.
    matches = abs(ours - orders).max((2, 3, 4)) < 0.2 / 255
    assert (matches.sum(1) == 1).all()
    assert 75 < matches[:, 0].sum() < 125


@pytest.mark.parametrize(
    "options",
    [{}, {"magnitude": 13, "num_magnitude_bins": 18, "fill": (10, 128, 250)}],
    ids=str,
)
def test_rand_augment_draws_torchvisions_operations_equally_often(options, device):
    augment = v2.RandAugment(1, **options)
    outcomes, chances = [], []
    for name, (magnitudes_of, signed) in augment._AUGMENTATION_SPACE.items():
        magnitudes = magnitudes_of(augment.num_magnitude_bins, HEIGHT, WIDTH)
        magnitude = 0 if magnitudes is None else float(magnitudes[augment.magnitude])
        for sign in (1, -1)[: 1 + signed]:
            outcomes.append(
                augment._apply_image_or_video_transform(
                    frames()[0], name, sign * magnitude, augment.interpolation, augment._fill
                ).numpy()
            )
            chances.append(1 / 14 / (1 + signed))
    pictures, counts = np.unique(
        drawn(augment, 700, device, layout="TCHW").reshape(700, -1).view(f"V{3 * WIDTH * HEIGHT}"),
        return_counts=True,
    )
    pictures = pictures.view(np.uint8).reshape(-1, 1, 3, HEIGHT, WIDTH)
    errors = abs(pictures.astype(int) - np.stack(outcomes))
    which = errors.sum((2, 3, 4)).argmin(1)
    assert sorted(which) == list(range(len(outcomes)))
    # torchvision truncates twice in an operation on uint8.
    assert errors[np.arange(len(which)), which].max() <= 2
    expected = 700 * np.array(chances)[which]
    assert ((counts - expected) ** 2 / expected).sum() < 48  # Chi-squared, at 1 in 1000.


def test_erasing_with_noise_after_normalize(device):
    erase = v2.RandomErasing(1, (0.4, 0.5), (0.8, 1), "random")
    plain = NORMALIZE(FLOATS(frames()[0])).numpy()
    got = drawn([FLOATS, NORMALIZE, erase], 8, device, layout="TCHW")[:, 0]
    erased = (abs(got - plain) > 1e-4).any(1)
    assert (abs(erased.mean((1, 2)) - 0.45) < 0.07).all()
    noise = got.transpose(1, 0, 2, 3)[:, erased]
    # Only the tails differ from a normal distribution, as they end at black and white.
    assert abs(np.quantile(noise, (0.1587, 0.5, 0.8413), axis=1).T - (-1, 0, 1)).max() < 0.08
    assert abs(np.corrcoef(np.vstack([noise, np.roll(noise[0], 1)])) - np.eye(4)).max() < 0.05


class Mine(v2.Resize):
    pass


@pytest.mark.parametrize(
    ("ops", "message"),
    [
        (v2.Compose([v2.Resize(9), v2.RandomPerspective()]), "cannot do RandomPerspective: "),
        (v2.RandomApply([v2.JPEG(50)]), "cannot do JPEG: "),
        (v2.UniformTemporalSubsample(4), 'sampling="uniform"'),
        (Mine(9), "cannot do Mine: "),
        ([abs], "cannot do abs: "),
        (v2.Resize(9, MODE.HAMMING), "Resize: interpolation=hamming"),
        (v2.Pad(2, padding_mode="reflect"), "Pad: padding_mode=reflect"),
        (v2.RandomRotation(9, expand=True), "RandomRotation: expand=True"),
        (v2.Grayscale(), "num_output_channels=3"),
        (v2.ToDtype(torch.float64), "ToDtype: dtype float64"),
        (NORMALIZE, "Normalize: it needs floats"),
        ([FLOATS, NORMALIZE, v2.ColorJitter(0.1)], "ColorJitter: it must come before Normalize"),
        ([FLOATS, v2.RandomApply([NORMALIZE])], "RandomApply: the type and the normalisation"),
        ([FLOATS, NORMALIZE, v2.Pad(1, fill=9)], "Pad: fill=9 is beyond black or white"),
        (v2.RandomErasing(value="random"), "needs a Normalize before it"),
    ],
    ids=name_of,
)
def test_what_cannot_be_done_is_named(ops, message):
    with pytest.raises(reelfeed.UsageError, match=re.escape(message)):
        drawn(ops, 1)


def test_arguments_that_contradict_the_transforms_are_refused():
    with pytest.raises(reelfeed.UsageError, match="leave out mean and std"):
        drawn([FLOATS, NORMALIZE], 1, mean=0.5)
    with pytest.raises(reelfeed.UsageError, match="the transforms give float32"):
        drawn(FLOATS, 1, dtype="float16")
