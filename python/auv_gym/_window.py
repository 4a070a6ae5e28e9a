"""The window of the human render mode."""

import os
from typing import TYPE_CHECKING

import numpy as np
from gymnasium.error import DependencyNotInstalled
from numpy.typing import NDArray

if TYPE_CHECKING:
    from pygame.time import Clock


class Window:
    """Opens at its first frame. pygame has one display for the process, which several environments may share."""

    def __init__(self, title: str) -> None:
        self._title = title
        self._clock: Clock | None = None

    def show(self, frame: NDArray[np.uint8], fps: float) -> None:
        try:
            import pygame
        except ImportError as error:
            raise DependencyNotInstalled('render_mode="human" needs pygame: pip install pygame-ce') from error

        size = (frame.shape[1], frame.shape[0])
        screen = pygame.display.get_surface()
        if screen is None or screen.get_size() != size:
            pygame.display.init()
            if pygame.display.get_driver() in ("x11", "offscreen"):
                # These can do without OpenGL, whose LLVM crashes PyTorch's own copy when an optimiser is made later.
                os.environ.setdefault("SDL_FRAMEBUFFER_ACCELERATION", "0")
            pygame.display.set_caption(self._title)
            screen = pygame.display.set_mode(size)
        screen.blit(pygame.image.frombuffer(frame.data, size, "RGB"), (0, 0))
        pygame.event.pump()
        self._clock = self._clock or pygame.time.Clock()
        self._clock.tick(fps)
        pygame.display.flip()

    def close(self) -> None:
        if self._clock is not None:
            import pygame

            pygame.display.quit()
            self._clock = None
