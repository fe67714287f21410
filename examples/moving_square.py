"""The frames that the training examples learn from: a square that moves over a black picture."""

import torch

WAYS = {"left": (-1, 0), "right": (1, 0), "up": (0, -1), "down": (0, 1)}
COLOURS = {"red": (255, 0, 0), "green": (0, 255, 0), "blue": (0, 0, 255), "white": (255, 255, 255)}


def moving_square(way: str, colour: str, width: int = 64, height: int = 48) -> torch.Tensor:
    """16 frames, as (T, H, W, 3). The square moves by 2 pixels a frame, through the centre."""
    frames = torch.zeros(16, height, width, 3, dtype=torch.uint8)
    step_x, step_y = WAYS[way]
    for time, frame in enumerate(frames):
        x, y = width // 2 + 2 * step_x * (time - 8), height // 2 + 2 * step_y * (time - 8)
        frame[y - 8 : y + 8, x - 8 : x + 8] = torch.tensor(COLOURS[colour])
    return frames
