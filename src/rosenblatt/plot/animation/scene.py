"""A figure whose parts move, and its frames."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.artist import Artist
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

MOST_MOMENTS = 60
PIXELS = 1_400_000  # In a frame: about what a projector of 1920 × 1080 leaves beside the controls.
SAMPLED = 4  # The palette is chosen from every fourth pixel, across and down, of all frames.


@dataclass(frozen=True)
class Scene:
    figure: Figure
    moving: Sequence[Artist]
    """What changes between frames, from the back to the front."""
    pose: Callable[[int], None]
    """Arranges the moving artists for the frame of that number."""
    captions: Sequence[str]
    """One for each frame."""
    title: str
    milliseconds: int
    """How long a frame lasts."""


def moments(last: int) -> list[int]:
    """At most 60 of 0 … `last`: the first one by one, as learning is quickest then, and both ends.

    >>> moments(4), moments(10**6)[:5]
    ([0, 1, 2, 3, 4], [0, 1, 2, 3, 4])
    """
    chosen = [0, 1][: last + 1]
    while chosen[-1] < last:
        growth = (last / chosen[-1]) ** (1 / (MOST_MOMENTS - len(chosen)))
        chosen.append(max(chosen[-1] + 1, round(chosen[-1] * growth)))
    return chosen


def render(*scenes: Scene) -> list[Image.Image]:
    """The frames, in one palette, so that what stands still neither flickers nor costs bytes."""
    frames = [frame for scene in scenes for frame in _draw(scene)]
    sample = np.vstack([np.asarray(frame)[::SAMPLED, ::SAMPLED] for frame in frames])
    palette = Image.fromarray(sample).quantize(255, Image.Quantize.FASTOCTREE)
    frames = [frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames]
    # Quantising blends the paper with its near neighbours, which would leave it off-white.
    colours, paper = np.reshape(palette.getpalette() or [], (-1, 3)), np.asarray(frames[0])[0, 0]
    colours[paper] = sample[0, 0]
    for frame in frames:
        frame.putpalette(colours.ravel().tolist())
    return frames


def _draw(scene: Scene) -> Iterator[Image.Image]:
    """Draw what stands still once, and for each frame only what moves."""
    scene.figure.set_dpi(round(np.sqrt(PIXELS / np.prod(scene.figure.get_size_inches()))))
    canvas = FigureCanvasAgg(scene.figure)
    heading = scene.figure.suptitle(
        scene.captions[0], x=0.015, ha="left", fontsize=18, fontweight="bold"
    )
    moving = [*scene.moving, heading]
    for artist in moving:
        artist.set_animated(True)
    canvas.draw()
    background = canvas.copy_from_bbox(scene.figure.bbox)
    for number, caption in enumerate(scene.captions):
        canvas.restore_region(background)
        heading.set_text(caption)
        scene.pose(number)
        for artist in moving:
            scene.figure.draw_artist(artist)
        yield Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
