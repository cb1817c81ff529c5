"""A progress display on standard error: a bar in a terminal, and a line now and then in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

LINE_PERIOD_S = 10.0

Update = Callable[[float, int, float, int, float], None]
"""Takes the share done, the generation, the champion's fitness, the steps and the seconds."""


@contextmanager
def progress_display(enabled: bool) -> Iterator[Update]:
    console = Console(stderr=True, quiet=not enabled, highlight=False)
    columns = BarColumn(bar_width=None), TaskProgressColumn(), TextColumn("{task.description}")
    last_line = -LINE_PERIOD_S + time.monotonic()

    with Progress(
        *columns,
        console=console,
        refresh_per_second=4,
        disable=not (enabled and console.is_terminal),
    ) as bar:
        task = bar.add_task("starting: the first run compiles for some seconds", total=1)

        def update(
            share: float, generation: int, fitness: float, steps: int, seconds: float
        ) -> None:
            nonlocal last_line
            share = min(share, 1)
            left = timedelta(seconds=round(min(seconds * (1 - share) / max(share, 1e-12), 1e9)))
            text = f"generation {generation}  fitness {fitness:.4g}  "
            text += f"{steps / seconds:,.0f} steps/s" + f"  {left} left" * (share > 0)
            bar.update(task, completed=share, description=text)
            if not console.is_terminal and (
                share == 1 or time.monotonic() - last_line >= LINE_PERIOD_S
            ):
                console.print(f"{share:4.0%}  {text}", soft_wrap=True)
                last_line = time.monotonic()

        yield update
