"""Laminate codes such as ``[0/±45/90]2s``."""

import re
from dataclasses import dataclass

from houghkit import angles

from .spelling import plain

Target = float | tuple[float, float]

# The thickest laminates, such as blade roots, have some hundred plies.
MAX_PLIES = 10_000
MAX_NESTING = 20
MAX_LENGTH = 100_000
MAX_ANGLE = 180.0
# From here on, a number that could be either is more likely an angle than a count of plies.
LEAST_ANGLE = 15

CORE = "(?:core|honeycomb|foam|nomex|balsa)"

_BAR = "\u0305"
_HALF = "½"  # stands for every spelling of a half ply, once normalization is past
_CLOSING = {"[": "]", "(": ")", "{": "}"}
_SIGNS = {"": (1,), "+": (1,), "-": (-1,), "±": (1, -1), "∓": (-1, 1)}
_THICKNESS = r"[0-9.]+ ?(?:mm|in)?"
_SIGN = re.compile(r"[-+±∓]?")
_ANGLE = re.compile(rf"[0-9][0-9{_BAR}]*(?:\.[0-9{_BAR}]+)?(?: ?(?:°|deg))?{_BAR}?")
_CORE = re.compile(rf"(?:{CORE}|hc|c)(?![a-z])(?:_? ?{_THICKNESS}| ?\({_THICKNESS}\))?{_BAR}?")
_MODIFIER = re.compile(rf"[_x×*]? ?([0-9]+|s{_BAR}?|t|f|w|{_HALF})|\(([0-9]+)\)")
# Carbon, glass, Kevlar, boron, aramid or tape. A digit behind it may be a count or a grade.
_MATERIAL = re.compile(r"[_^]?(?:gl|gr|ud|[cgkbau])(?![a-z0-9])")
_SEPARATOR = re.compile(r"[/,;|]")
_AMBIGUOUS_COMMA = "a comma is ambiguous here: write 22.5 for one angle, or 22/5 for two plies"
# Applied in this order, to lower-case text.
_RESPELLINGS = [
    (r" ?[\u0304\u0305]", _BAR),
    (r"\\(?:overline|bar)\{([^{}]{1,20})\}", rf"\1{_BAR}"),
    (r"\+/?-|\\pm", "±"),
    (r"-/?\+|\\mp", "∓"),
    (r"\\(?= ?[\])])", _BAR),  # The plain-text spelling of the bar: [0/45/90\]s.
    (r"_\{(?:1[/⁄]2|0?\.5)\}|(?<=[0-9°])\(1/2\)|_(?:1/2|0?\.5)(?![0-9.])|_?1⁄2", _HALF),
    (r"(?<![/,;|] )(?<=[ )°a-z])1/2(?= ?[\])}][ _{0-9]*s)", _HALF),
    (r"([_^])\{([^{}/]{1,20})\}", r"\1\2"),
    (r"sym(?:m(?:etric(?:al)?)?)?\.?", "s"),
    (r"fabric|woven|pw", "f"),
]


@dataclass
class _Stack:
    plies: list[Target | None]  # A core is None until the end, since it can be the middle.
    barred: bool = False  # The last ply lies on the mid-plane, and awaits its "s".


def parse_layup(code: str) -> list[Target]:
    """Expand a laminate code into the planned direction of each ply.

    Parameters
    ----------
    code : str
        As engineers type it: ``±45`` or ``+-45``, ``∓45``, ``0_2`` or ``0₂``, ``(0/90)3``, ``s``
        for symmetric, ``T`` for total, an overbar on a centre ply, ``(0/90)f`` for a ply of cloth.
        Letters for the material, as in ``0C/45G``, and a ``core`` are passed over.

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
    code = re.sub(r"[₀-₉]+(?:[/⁄][₀-₉]+)?", r"_\g<0>", code.replace("⁰", "°"))
    if re.search("[¹²³⁴-⁹]", code):
        raise ValueError("write a count of plies below the line, as in 0_2, not above it")
    # The halves of 15° and 45° are angles; after any other number, ½ is half a ply.
    halved = r"(?<![0-9_.])(7|22|37|52|67|82|112|157)(?: ?½|[ -]1[/⁄]2(?![0-9]))"
    code = plain(re.sub(halved, r"\1.5", code))
    code = re.sub(rf"[a-z](?:{_BAR}[a-z])+", lambda word: word[0].replace(_BAR, ""), code)
    for pattern, replacement in _RESPELLINGS:
        code = re.sub(pattern, replacement, code)
    if re.search(r"/2 ?[\])}][ _]*s", code) or re.search(rf"_[0-9]+{_HALF}", code):
        raise ValueError(
            "a fraction is ambiguous in a laminate code: write 90_{1/2} for one ply on the"
            " mid-plane, or +2 for a ply of 2°"
        )
    if not _SEPARATOR.search(code):
        if re.search("[0-9°] - [0-9]", code):
            raise ValueError(
                "a dash between two angles is ambiguous: write 0/45, or 0/-45 for a minus"
            )
        return re.sub(r"(?<=[0-9°]) (?=[-+±∓0-9])", "/", code)
    # Beside another separator the comma of 22,5 is a decimal one, and that of (15,75) is not.
    if re.search("[/;|]", code):
        pair = r"(\([-+]?[0-9]*[05],[0-9]+\))|(?<=[0-9]),(?=(?:[1-9]|25|75)(?![0-9.]))"
        code = re.sub(pair, lambda comma: comma[1] or ".", code)
    if odd := re.search(r"(?<![_x.0-9)\]])[0-9]{0,2}[1-46-9],(?:[1-9]|25|50|75)(?![0-9.])", code):
        raise ValueError(f"cannot read {odd[0]} in the laminate code: {_AMBIGUOUS_COMMA}")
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
            raise self.error("a centre ply, overbarred or halved, needs an 's' after the bracket")
        if not (plies := [ply for ply in stack.plies if ply is not None]):
            raise self.error("a core is no ply")
        return plies

    def sequence(self, depth: int) -> _Stack:
        stack = self.item(depth)
        separators = set()
        while separator := self.take(_SEPARATOR):
            start = separator.start()
            is_tight = re.fullmatch("[0-9],[0-9]", self.code[start - 1 : start + 2])
            separators.add("tight" if is_tight else separator[0])
            if "tight" in separators and separators - {"tight", ","}:
                raise self.error(_AMBIGUOUS_COMMA)
            if stack.barred:
                raise self.error(
                    "only the last ply before the mid-plane can be halved or overbarred"
                )
            following = self.item(depth)
            self.check_count(len(stack.plies) + len(following.plies))
            stack.plies += following.plies
            stack.barred = following.barred
        return stack

    def item(self, depth: int) -> _Stack:
        if core := self.take(_CORE):
            return _Stack([None], barred=bool(self.take(re.compile(_HALF))) or _BAR in core[0])
        closing = _CLOSING.get(self.peek())
        stack = self.group(closing, depth + 1) if closing else self.angle()
        while True:
            # Behind the outer bracket a letter is no material: "a" would be antisymmetric.
            if (closing == ")" and depth) or not closing:
                self.take(_MATERIAL)
            if not (modifier := self.take(_MODIFIER)):
                return stack
            self.check_modifier(modifier, stack, is_group=bool(closing))
            stack = self.modify(stack, modifier[1] or modifier[2])

    def check_modifier(self, modifier: re.Match[str], stack: _Stack, is_group: bool) -> None:
        word = modifier[1] or modifier[2]
        if word[0] == "s" and not is_group:
            raise self.error("put brackets around the plies that 's' mirrors, as in [0/90]s")
        if not word.isdecimal() or modifier[0][0] == "_":
            return
        is_large = float(word) >= LEAST_ANGLE
        is_apart = modifier[0][0].isdecimal() and self.code[modifier.start() - 1] == " "
        if is_apart and (is_large or not is_group):
            raise self.error("expected '/' between two angles")
        first = stack.plies[0]
        if is_large and not is_group and isinstance(first, float) and 0 < first < LEAST_ANGLE:
            raise self.error("write the count after the angle, as in 45_2")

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
        plies: list[Target | None] = [
            float(angles.wrap(s * float(digits))) for s in _SIGNS[sign[0]]
        ]
        return _Stack(plies, barred=_BAR in typed[0])

    def modify(self, stack: _Stack, modifier: str) -> _Stack:
        plies = stack.plies
        if modifier == "t":
            return stack
        if modifier == _HALF:
            if len(plies) > 1 or stack.barred:
                raise self.error("only one ply can be halved by the mid-plane")
            return _Stack(plies, barred=True)
        if modifier in ("f", "w"):
            return _Stack([self.cloth(plies)], stack.barred)
        if modifier[0] == "s":
            mirrored = plies[-2::-1] if stack.barred or _BAR in modifier else plies[::-1]
            self.check_count(len(plies) + len(mirrored))
            return _Stack(plies + mirrored)
        if not float(modifier):
            raise self.error("a count of plies is at least 1")
        self.check_count(len(plies) * float(modifier))
        return _Stack(plies * round(float(modifier)), stack.barred)

    def cloth(self, plies: list[Target | None]) -> Target:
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
