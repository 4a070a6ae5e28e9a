"""Exceptions. Where the server refused a request, the message is the server's."""

import gymnasium.error


class Error(gymnasium.error.Error):
    """The base of every exception of this package."""


class InvalidArgumentError(Error, ValueError):
    """A wrong id, config, action, seed, start state, snapshot or address. Nothing has moved."""


class UnknownKeyError(InvalidArgumentError, TypeError):
    """A keyword that is no config key. Callers such as TorchRL offer one, and leave it out after Python's TypeError."""


class ResetNeededError(Error, gymnasium.error.ResetNeeded):
    """The environment was never reset, or its episode has ended."""


class LimitError(Error):
    """The request is over a limit of the server, which the message names."""


class SimulationError(Error):
    """A simulation diverged, and the step is lost. Reset every environment to go on."""


class AuthenticationError(Error):
    """The server wants a token, and AUV_TOKEN is missing or wrong."""


class ServerUnreachableError(Error, ConnectionError):
    """No server answered at the address."""


class ServerLostError(Error, ConnectionError):
    """The server died, froze or was cut off. Its episodes are gone, and every later call fails alike."""


class ForkedError(Error):
    """The environment's connection belongs to the process that this one was forked from."""


class ClosedError(Error, gymnasium.error.ClosedEnvironmentError):
    """The environment was used after `close()`."""
