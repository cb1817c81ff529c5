"""A progress display on standard error: a bar in a terminal, and a line now and then in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

LINE_PERIOD_S = 10.0

Update = Callable[[float, str], None]
"""Takes the share that is done, and a few words."""


@contextmanager
def progress_display(enabled: bool) -> Iterator[Update]:
    console = Console(stderr=True, quiet=not enabled, highlight=False)
    columns = BarColumn(bar_width=None), TaskProgressColumn(), TextColumn("{task.description}")
    last_line, first = -LINE_PERIOD_S + time.monotonic(), list[float]()

    with Progress(
        *columns,
        console=console,
        refresh_per_second=4,
        disable=not (enabled and console.is_terminal),
    ) as bar:
        task = bar.add_task("starting: the first run compiles for some seconds", total=1)

        def update(share: float, text: str) -> None:
            nonlocal last_line, first
            share, now = min(share, 1), time.monotonic()
            first = first or [share, now]
            if first[0] < share < 1:
                left_s = (now - first[1]) * (1 - share) / (share - first[0])
                text += f"  {timedelta(seconds=round(min(left_s, 1e9)))} left"
            bar.update(task, completed=share, description=text)
            if not console.is_terminal and (share == 1 or now - last_line >= LINE_PERIOD_S):
                console.print(f"{share:4.0%}  {text}", soft_wrap=True)
                last_line = now

        yield update
