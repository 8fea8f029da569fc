"""Where a call's messages and progress go, if not straight to standard error."""

import html
import importlib
import sys
from typing import Any


class Quiet:
    def line(self, words: str, is_warning: bool) -> None:
        if is_warning:
            print(words, file=sys.stderr)

    def progress(self, words: str, done: float) -> None:
        pass


class Silent(Quiet):
    def line(self, words: str, is_warning: bool) -> None:
        pass


class Notebook(Quiet):
    """Its bar is plain HTML, so it needs no widgets and stays in a saved notebook."""

    def __init__(self) -> None:
        self.display = importlib.import_module("IPython.display").display
        self.bar: Any = None

    def line(self, words: str, is_warning: bool) -> None:
        print(words, file=sys.stderr if is_warning else sys.stdout)

    def progress(self, words: str, done: float) -> None:
        bar = f'<progress value="{done:.4f}"></progress> <code>{html.escape(words)}</code>'
        forms = {"text/html": bar, "text/plain": words}
        if self.bar is None:
            self.bar = self.display(forms, raw=True, display_id=True)
        else:
            self.bar.update(forms, raw=True)


def console(quiet: bool) -> Quiet | None:
    if quiet:
        return Quiet()
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return Notebook() if hasattr(shell, "kernel") else None
