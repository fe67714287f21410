"""Pre-trains an encoder as SimCLR does: two views of a video should get the same embedding.

python examples/contrastive.py
"""

import tempfile

import reelfeed.torch
import torch
from moving_square import COLOURS, moving_square
from torch import nn

with tempfile.TemporaryDirectory() as folder:
    for way in ("left", "up"):
        for colour in COLOURS:
            reelfeed.write(f"{folder}/{colour}-{way}.mp4", moving_square(way, colour))

    loader = reelfeed.torch.Loader(
        f"{folder}/*.mp4",
        sampling="random",
        sequence_length=3,
        stride=2,
        views=2,  # Each has its own start, crop and colours.
        ops="random_resized_crop=12x12:0.6,color_jitter=0.4:0.4:0.2:0.05",
        batch_size=8,
        shuffle=True,
        dtype="float32",
        layout="CTHW",
    )
    torch.manual_seed(0)
    encoder = nn.Sequential(
        *(nn.Conv3d(3, 16, 3), nn.ReLU(), nn.AdaptiveMaxPool3d(1), nn.Flatten()),
        *(nn.BatchNorm1d(16), nn.Linear(16, 8)),
    ).to(loader.device)
    optimiser = torch.optim.Adam(encoder.parameters(), lr=0.02)
    for epoch in range(12):
        for batch in loader:
            first, second = (nn.functional.normalize(encoder(v)) for v in batch["frames"].unbind(1))
            pairs = torch.arange(len(first), device=loader.device)
            loss = nn.functional.cross_entropy(first @ second.T / 0.2, pairs)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
        print(f"epoch {epoch}: loss {loss.item():.4f}")
