def Reference(name: str, target: object) -> object:  # noqa: N802
    return target
