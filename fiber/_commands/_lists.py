"""Options that name several things."""


def names(values: list[str] | None) -> list[str]:
    """Return the names in an option that may be repeated or hold commas, each once."""
    typed = (name.strip() for value in values or [] for name in value.split(","))
    return list(dict.fromkeys(name.lower().replace("-", "_") for name in typed if name))
