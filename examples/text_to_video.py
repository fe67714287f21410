"""Trains a denoiser that a caption guides, on wide and tall videos in buckets of their own shape.

python examples/text_to_video.py
"""

import json
import tempfile
from pathlib import Path

import reelfeed.torch
import torch
from moving_square import COLOURS, moving_square
from torch import nn


def make_videos(folder: Path) -> None:
    rows: list[dict[str, str]] = []
    for colour in COLOURS:
        for width, height in ((80, 48), (48, 64)):
            rows.append({"video": f"{len(rows)}.mp4", "caption": f"a {colour} square"})
            reelfeed.write(folder / rows[-1]["video"], moving_square("up", colour, width, height))
    (folder / "captions.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


with tempfile.TemporaryDirectory() as scratch:
    make_videos(Path(scratch))
    loader = reelfeed.torch.Loader(
        f"{scratch}/captions.jsonl",
        sampling="random",
        sequence_length=5,
        fps=4,
        buckets=[(20, 12), (12, 20)],
        batch_size=4,
        shuffle=True,
        dtype="float32",
        layout="CTHW",
        mean=0.5,
        std=0.5,
    )
    torch.manual_seed(0)
    words = ["a", "square", *COLOURS]
    read, encode = nn.EmbeddingBag(len(words), 8), nn.Conv3d(3, 8, 3, padding=1)
    decode = nn.Sequential(nn.SiLU(), nn.Conv3d(8, 3, 1))
    model = nn.ModuleList([read, encode, decode]).to(loader.device)
    optimiser = torch.optim.Adam(model.parameters(), lr=0.02)
    for epoch in range(12):
        for batch in loader:
            clean = batch["frames"]  # (4, 3, 5, 12, 20) or (4, 3, 5, 20, 12)
            tokens = [list(map(words.index, meta["caption"].split())) for meta in batch["meta"]]
            caption = read(torch.tensor(tokens, device=loader.device))[..., None, None, None]
            noisy = clean + torch.randn_like(clean)
            loss = nn.functional.mse_loss(decode(encode(noisy) + caption), clean)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
        print(f"epoch {epoch}: loss {loss.item():.4f}")
