"""Trains a classifier in Lightning on two ranks, and evaluates it on 2 clips x 3 crops a video.

python examples/finetune_lightning.py

It makes its videos, and tables like those of Kinetics, in the folder squares/. To fine-tune a model
of your own, such as torchvision's r3d_18, put it in the place of `self.net`.
"""

from pathlib import Path
from typing import Any

import lightning
import reelfeed.torch
import torch
from moving_square import COLOURS, WAYS, moving_square
from torch import nn
from torchmetrics.classification import MulticlassAccuracy


def make_videos(folder: Path) -> None:
    rows = [(way, colour) for way in WAYS for colour in COLOURS]
    for way, colour in rows:
        reelfeed.write(folder / f"{colour}-{way}_000010.mp4", moving_square(way, colour))
    for split, is_white in (("train", False), ("val", True)):
        lines = [f"{way},{c}-{way},10\n" for way, c in rows if (c == "white") == is_white]
        (folder / f"{split}.csv").write_text("label,youtube_id,time_start\n" + "".join(lines))


class Classifier(lightning.LightningModule):  # type: ignore[misc]
    def __init__(self, classes: int) -> None:
        super().__init__()
        self.net = nn.Sequential(
            *(nn.Conv3d(3, 16, 3), nn.ReLU(), nn.AdaptiveMaxPool3d(1), nn.Flatten()),
            nn.Linear(16, classes),
        )
        self.accuracy = MulticlassAccuracy(classes, average="micro")

    def training_step(self, batch: dict[str, Any]) -> torch.Tensor:
        return nn.functional.cross_entropy(self.net(batch["frames"]), batch["labels"])

    def validation_step(self, batch: dict[str, Any]) -> None:
        views = batch["frames"]  # (B, 6, C, T, H, W)
        scores = self.net(views.flatten(0, 1)).softmax(1).unflatten(0, views.shape[:2]).mean(1)
        if real := len(scores) - batch["padding"]:
            self.accuracy.update(scores[:real], batch["labels"][:real])

    def on_validation_epoch_end(self) -> None:
        self.print(f"epoch {self.current_epoch}: accuracy {self.accuracy.compute():.2f}")
        self.accuracy.reset()

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), lr=0.02)


if not Path("squares/val.csv").exists():  # Lightning runs this program again for the second rank.
    make_videos(Path("squares"))
common: dict[str, Any] = {
    "path": "{youtube_id}_{time_start:06d}.mp4",
    "sequence_length": 4,
    "stride": 2,
    "batch_size": 12,
    "dtype": "float32",
    "layout": "CTHW",
}
train = reelfeed.torch.Loader(
    "squares/train.csv",
    sampling="random",
    clips_per_video=16,
    shuffle=True,
    ops="random_resize=12:14,random_crop=12x12,random_gray=0.5,color_jitter=0.4",
    **common,
)
val = reelfeed.torch.Loader(
    "squares/val.csv", classes=train.classes, views=(2, 3), ops="resize=12,crop=12x12", **common
)
lightning.seed_everything(0)
trainer = lightning.Trainer(
    accelerator="cuda" if torch.cuda.device_count() >= 2 else "cpu",
    devices=2,
    max_epochs=5,
    num_sanity_val_steps=0,
    enable_progress_bar=False,
    default_root_dir="squares",
)
trainer.fit(Classifier(len(train.classes)), train, val)
