"""Learns to match video and its sound with captions, from tar files in WebDataset's layout.

python examples/sound_and_captions.py

A caption has the square's colour and the voice, which only the pitch of the sound tells.
"""

import tarfile
import tempfile
from pathlib import Path

import reelfeed.torch
import torch
from moving_square import COLOURS, moving_square
from torch import nn

PITCHES = {"bass": 250, "tenor": 1000}
WORDS = [*COLOURS, *PITCHES]


def make_shards(folder: Path) -> None:
    for shard, (voice, hertz) in enumerate(PITCHES.items()):
        tone = 0.5 * torch.sin(2 * torch.pi * hertz * torch.arange(32000) / 16000)
        with tarfile.open(folder / f"shard-{shard:03d}.tar", "w") as tar:
            for colour in COLOURS:
                video, caption = (folder / f"{colour}-{voice}.{kind}" for kind in ("mp4", "txt"))
                reelfeed.write(video, moving_square("up", colour), fps=8, audio=tone)
                caption.write_text(f"{colour} {voice}")
                tar.add(video, video.name)
                tar.add(caption, caption.name)


with tempfile.TemporaryDirectory() as scratch:
    make_shards(Path(scratch))
    loader = reelfeed.torch.Loader(
        scratch + "/shard-{000..001}.tar",
        sampling="random",
        sequence_length=2,
        fps=4,
        audio=8000,  # The half second that each clip lasts.
        ops="resize=12x12",
        batch_size=8,
        shuffle=True,
        dtype="float32",
        layout="CTHW",
    )
    torch.manual_seed(0)
    see = nn.Sequential(nn.Conv3d(3, 8, 2), nn.AdaptiveMaxPool3d(1), nn.Flatten())
    hear, read = nn.Linear(17, 8), nn.EmbeddingBag(len(WORDS), 8)
    model = nn.ModuleList([see, hear, read]).to(loader.device)
    optimiser = torch.optim.Adam(model.parameters(), lr=0.05)
    for epoch in range(18):
        for batch in loader:
            sound = batch["audio"].to(loader.device)
            spectrum = torch.fft.rfft(sound.unfold(1, 32, 32), norm="ortho").abs().mean(1)
            words = [[WORDS.index(word) for word in meta["txt"].split()] for meta in batch["meta"]]
            captions = read(torch.tensor(words, device=loader.device))
            scores = (see(batch["frames"]) + hear(spectrum)) @ captions.T
            loss = -scores.log_softmax(1).diagonal().mean()
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
        print(f"epoch {epoch}: loss {loss.item():.4f}")
