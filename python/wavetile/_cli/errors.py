class CommandError(Exception):
    """A failure that one line explains to the user."""
