"""What `python -c` runs: it receives the other files of this folder, and starts the worker."""

import sys

# `-c` puts the current folder first, and that may be someone else's run folder.
sys.path[:] = [entry for entry in sys.path if entry]


def main() -> None:
    import json
    import linecache
    import socket
    import types

    connection = socket.socket(fileno=3)
    stream = connection.makefile("rb")
    start = json.loads(stream.read(int.from_bytes(stream.read(4), sys.byteorder)))
    sys.modules["harl_worker"] = types.ModuleType("harl_worker")
    for name in (
        "spaces",
        "space_codecs",
        "adapters",
        "masks",
        "gym_api",
        "pettingzoo_api",
        "turns",
        "packages",
        "starcraft_features",
        "starcraft",
        "football",
        "sources",
        "drawing",
        "reader",
        "entities",
        "trial",
        "rivals",
        "survey",
        "slot",
        "worker",
    ):
        source, path = start["sources"][name + ".py"], "<harl>/" + name + ".py"
        linecache.cache[path] = (len(source), None, source.splitlines(True), path)
        module = sys.modules["harl_worker." + name] = types.ModuleType("harl_worker." + name)
        module.__package__ = "harl_worker"
        try:
            exec(compile(source, path, "exec"), module.__dict__)
        except (ImportError, SyntaxError) as error:
            advice = " lacks Python 3.8 or NumPy; install NumPy, or name another with --python: "
            text = json.dumps({"message": sys.executable + advice + str(error), "traceback": ""})
            header = b"".join(number.to_bytes(4, sys.byteorder) for number in (1, len(text)))
            connection.sendall(header + text.encode())
            return
    module.serve(connection, stream, start["orders"])


if __name__ == "__main__":
    main()
