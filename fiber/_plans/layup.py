"""Laminate codes such as ``[0/±45/90]2s``."""

import re
from dataclasses import dataclass

from houghkit import angles

from .tables import plain

Target = float | tuple[float, float]

# The thickest laminates, such as blade roots, have some hundred plies.
MAX_PLIES = 10_000
MAX_NESTING = 20
MAX_LENGTH = 100_000
MAX_ANGLE = 180.0

_BAR = "\u0305"
_CLOSING = {"[": "]", "(": ")"}
_SIGNS = {"": (1,), "+": (1,), "-": (-1,), "±": (1, -1), "∓": (-1, 1)}
_SIGN = re.compile(r"[-+±∓]?")
_ANGLE = re.compile(rf"[0-9][0-9{_BAR}]*(?:\.[0-9{_BAR}]+)?(?: ?(?:°|deg))?{_BAR}?")
_MODIFIER = re.compile(rf"[_x×*]? ?([0-9]+|s{_BAR}?|t|f)")
_SEPARATOR = re.compile(r"[/,;|]")
# Applied in this order, to lower-case text.
_RESPELLINGS = [
    (r" ?[\u0304\u0305]", _BAR),
    (r"\\(?:overline|bar)\{([^{}]{1,20})\}", rf"\1{_BAR}"),
    (r"\+/?-|\\pm", "±"),
    (r"-/?\+|\\mp", "∓"),
    (r"\\(?= ?[\])])", _BAR),  # The plain-text spelling of the bar: [0/45/90\]s.
    (r"_\{([^{}]{1,20})\}", r"_\1"),
]


@dataclass
class _Stack:
    plies: list[Target]
    barred: bool = False  # The last ply lies on the mid-plane, and awaits its "s".


def parse_layup(code: str) -> list[Target]:
    """Expand a laminate code into the planned direction of each ply.

    Parameters
    ----------
    code : str
        As engineers type it: ``±45`` or ``+-45``, ``∓45``, ``0_2`` or ``0₂``, ``(0/90)3``, ``s``
        for symmetric, ``T`` for total, an overbar on a centre ply, ``(0/90)f`` for a ply of cloth.

    Returns
    -------
    list of float or (float, float)
        First ply first, in degrees in [0, 180), so that −45 is 135. Cloth has two directions.

    Examples
    --------
    >>> parse_layup("[0/±45]s")
    [0.0, 45.0, 135.0, 135.0, 45.0, 0.0]
    >>> parse_layup("[(0/90)f/45_2]T")
    [(0.0, 90.0), 45.0, 45.0]
    """
    if not isinstance(code, str):
        raise ValueError(f"a laminate code is text such as '[0/±45/90]s', not {code!r}")
    if len(code) > MAX_LENGTH:
        raise ValueError(f"the laminate code is longer than the limit of {MAX_LENGTH} characters")
    return _Parser(_respell(code)).laminate()


def _respell(code: str) -> str:
    # Unicode normalization would turn 0₂ and 0² into 02.
    code = re.sub(r"[₀-₉]+", r"_\g<0>", code.replace("⁰", "°"))
    if re.search("[¹²³⁴-⁹]", code):
        raise ValueError("write a count of plies below the line, as in 0_2, not above it")
    code = plain(code)
    for pattern, replacement in _RESPELLINGS:
        code = re.sub(pattern, replacement, code)
    if not _SEPARATOR.search(code):
        return re.sub(r"(?<=[0-9°]) (?=[-+±∓0-9])", "/", code)
    if re.search("[/;|]", code):
        # Beside another separator the comma of 22,5 is a decimal one, and that of (0,90) is not.
        return re.sub(r"(?<=[0-9]),(?=(?:[1-9]|25|75)(?![0-9.]))", ".", code)
    return code


class _Parser:
    """Recursive descent: a sequence is items, and an item is an angle or a bracketed sequence."""

    def __init__(self, code: str) -> None:
        self.code = code
        self.position = 0

    def laminate(self) -> list[Target]:
        stack = self.sequence(depth=0)
        if self.peek():
            raise self.error("expected '/' or the end")
        if stack.barred:
            raise self.error("an overbarred centre ply needs an 's' after the bracket")
        return stack.plies

    def sequence(self, depth: int) -> _Stack:
        stack = self.item(depth)
        while self.take(_SEPARATOR):
            if stack.barred:
                raise self.error("only the last ply before the mid-plane can have an overbar")
            following = self.item(depth)
            self.check_count(len(stack.plies) + len(following.plies))
            stack.plies += following.plies
            stack.barred = following.barred
        return stack

    def item(self, depth: int) -> _Stack:
        closing = _CLOSING.get(self.peek())
        stack = self.group(closing, depth + 1) if closing else self.angle()
        while modifier := self.take(_MODIFIER):
            if modifier[0][0].isdigit() and self.code[modifier.start() - 1] == " " and not closing:
                raise self.error("expected '/' between two angles")
            if modifier[1][0] == "s" and not closing:
                raise self.error("put brackets around the plies that 's' mirrors, as in [0/90]s")
            stack = self.modify(stack, modifier[1])
        return stack

    def group(self, closing: str, depth: int) -> _Stack:
        if depth > MAX_NESTING:
            raise self.error(f"brackets are nested deeper than the limit of {MAX_NESTING}")
        self.position += 1
        stack = self.sequence(depth)
        if self.peek() != closing:
            raise self.error(f"expected '/' or {closing!r}")
        self.position += 1
        return stack

    def angle(self) -> _Stack:
        sign, typed = self.take(_SIGN), self.take(_ANGLE)
        if not (sign and typed):
            raise self.error("expected an angle")
        digits = re.sub(r"[^0-9.]", "", typed[0])
        # Pasting 0₂ or 45₂ as plain text gives 02 and 452.
        if float(digits) > MAX_ANGLE or re.match("0[0-9]", digits):
            raise self.error(f"{digits} is no ply angle; a count needs an underscore, as in 45_2")
        plies: list[Target] = [float(angles.wrap(s * float(digits))) for s in _SIGNS[sign[0]]]
        return _Stack(plies, barred=_BAR in typed[0])

    def modify(self, stack: _Stack, modifier: str) -> _Stack:
        plies = stack.plies
        if modifier == "t":
            return stack
        if modifier == "f":
            return _Stack([self.cloth(plies)], stack.barred)
        if modifier[0] == "s":
            mirrored = plies[-2::-1] if stack.barred or _BAR in modifier else plies[::-1]
            self.check_count(len(plies) + len(mirrored))
            return _Stack(plies + mirrored)
        if not float(modifier):
            raise self.error("a count of plies is at least 1")
        self.check_count(len(plies) * float(modifier))
        return _Stack(plies * round(float(modifier)), stack.barred)

    def cloth(self, plies: list[Target]) -> Target:
        match plies:
            case [float(warp)]:
                return warp, float(angles.wrap(warp + 90))
            case [float(warp), float(weft)] if warp != weft:
                return warp, weft
        raise self.error("cloth has two directions, as in (0/90)f; two plies of it are (0/90)f2")

    def check_count(self, count: float) -> None:
        if count > MAX_PLIES:
            raise self.error(f"more than the limit of {MAX_PLIES} plies")

    def peek(self) -> str:
        """The next character other than a space; empty at the end."""
        self.position += self.code.startswith(" ", self.position)
        return self.code[self.position : self.position + 1]

    def take(self, token: re.Pattern[str]) -> re.Match[str] | None:
        self.peek()
        if found := token.match(self.code, self.position):
            self.position = found.end()
        return found

    def error(self, cause: str) -> ValueError:
        before = self.code[: self.position][-40:]
        place = f"after {before!r}" if before else "at its start"
        return ValueError(f"cannot read the laminate code {place}: {cause}")
