"""Clones a policy from two cameras: it learns to predict the action that was taken at each frame.

python examples/robot_policy.py

The wrist camera has another size, and in each episode it starts to record at another time.
"""

import tempfile
from typing import Any

import reelfeed.torch
import torch
from moving_square import WAYS, moving_square
from torch import nn

FPS = 8


def record(folder: str) -> list[dict[str, Any]]:
    episodes = []
    for number, (way, action) in enumerate(WAYS.items()):
        wrist = moving_square(way, "green", 48, 48)
        early = torch.zeros_like(wrist[:number])
        reelfeed.write(f"{folder}/top/{number:03d}.mp4", moving_square(way, "red"), fps=FPS)
        reelfeed.write(f"{folder}/wrist/{number:03d}.mp4", torch.cat([early, wrist]), fps=FPS)
        episodes.append({"episode": number, "wrist_offset": number / FPS, "actions": [action] * 16})
    return episodes


with tempfile.TemporaryDirectory() as scratch:
    loader = reelfeed.torch.Loader(
        record(scratch),
        path={camera: f"{scratch}/{camera}/{{episode:03d}}.mp4" for camera in ("top", "wrist")},
        offsets={"wrist": "wrist_offset"},
        seek="nearest",
        tolerance=1e-3,  # Cameras that are further apart than this are an error.
        sequence_length=2,
        step=1,
        ops="resize=12x12",
        batch_size=20,
        shuffle=True,
        dtype="float32",
        layout="TCHW",
    )
    torch.manual_seed(0)
    policy = nn.Sequential(
        *(nn.Conv2d(12, 16, 3), nn.ReLU(), nn.AdaptiveMaxPool2d(1), nn.Flatten(), nn.Linear(16, 2))
    ).to(loader.device)
    optimiser = torch.optim.Adam(policy.parameters(), lr=0.02)
    for epoch in range(18):
        for batch in loader:
            seen = torch.cat([batch["frames"]["top"], batch["frames"]["wrist"]], 1).flatten(1, 2)
            now = batch["frame_index"]["top"][:, -1].tolist()
            actions = [meta["actions"][at] for meta, at in zip(batch["meta"], now, strict=True)]
            loss = nn.functional.mse_loss(policy(seen), seen.new_tensor(actions))
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
        print(f"epoch {epoch}: loss {loss.item():.4f}")
