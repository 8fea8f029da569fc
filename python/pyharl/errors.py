"""The exceptions that pyharl raises itself. Those of your own code arrive unchanged."""


class ConfigError(ValueError):
    """Bad input: an option, a file, an array, or a call out of turn."""


class RunError(RuntimeError):
    """Work that cannot go on, as after a NaN or a crash of an environment."""
