class BuildError(RuntimeError):
    """The code does not compile or link for the simulator."""


class Fault(RuntimeError):
    """The code did something that the device would get wrong, or failed in its own way."""
