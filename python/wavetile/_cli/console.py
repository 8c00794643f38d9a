from rich.console import Console

# In fewer columns, a table's figures would be cut short. It is better that the terminal wraps them.
_LEAST_WIDTH = 80


def console_for_tables(piped_width: int = _LEAST_WIDTH) -> Console:
    console = Console(highlight=False)
    console.width = max(console.width, _LEAST_WIDTH if console.is_terminal else piped_width)
    return console
