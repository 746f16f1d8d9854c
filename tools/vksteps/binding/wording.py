"""Say what a misspelt name may have meant."""

from collections.abc import Iterable


def suggest(name: str, choices: Iterable[str]) -> str:
    from difflib import get_close_matches

    spellings = {choice.lower(): choice for choice in choices}
    close = get_close_matches(name.lower(), spellings, n=1)
    return f"; did you mean {spellings[close[0]]!r}?" if close else ""
