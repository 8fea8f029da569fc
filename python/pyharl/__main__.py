"""The command `harl`. It is the native program's code, and also takes --plugin FILE.py."""

import os
import signal
import sys
import traceback

from . import _core, _definitions, _start
from ._arguments import located
from ._hosting.sources import import_file
from .errors import ConfigError, RunError


def load_python_files(words: list[str]) -> tuple[list[str], list[str]]:
    """Runs the files that the words name. Returns the other words, and those of the files."""
    others, flags = [], []
    waiting = list(reversed(words))
    while waiting:
        flag, equals, file = waiting[-1].partition("=")
        if not equals:
            file = waiting[-2] if len(waiting) > 1 else ""
        if flag == _definitions.FLAG:
            _definitions.load(file)
        elif flag.lower() == "--plugin" and file.endswith(".py"):
            file = os.path.abspath(os.path.expanduser(file))
            if not os.path.isfile(file):
                raise ConfigError(f"the plugin {file!r} does not exist")
            if f"--plugin={file}" not in flags:
                import_file(file)
                flags.append(f"--plugin={file}")
        else:
            others.append(waiting.pop())
            continue
        del waiting[-1 if equals else -2 :]
    return others, flags


def with_shipped_files(words: list[str]) -> list[bytes]:
    """The operands, which stand before the first flag, may be shipped configs and policies."""
    first_flag = next((i for i, word in enumerate(words) if word.startswith("-")), len(words))
    is_reading = words[:1] not in (["new"], ["build"], ["resume"])
    return [
        located(word) if is_reading and 0 < index < first_flag and word else os.fsencode(word)
        for index, word in enumerate(words)
    ]


def main() -> int:
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # Python's would wait for the command to end.
    try:
        words, flags = load_python_files(sys.argv[1:])
        return _core.main(with_shipped_files(words), _start.program(*flags))
    except (ConfigError, RunError) as error:
        lines = [*getattr(error, "__notes__", ()), "error: " + str(error).partition("\n")[0]]
        print(*lines, sep="\n", file=sys.stderr)
        return 2 if isinstance(error, ConfigError) else 1
    except Exception as error:
        traceback.print_exc()
        print(f"error: {type(error).__name__}:", str(error).partition("\n")[0], file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
