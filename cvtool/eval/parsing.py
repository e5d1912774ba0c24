"""The one parser of multiple-choice replies. It reads a stated choice, and never guesses one.

In order of trust: a marked answer (tag, box or JSON), a statement ("the answer is B"), a reply
that opens with its choice, one that ends on it, and a lone letter in bold.
"""

import re
import unicodedata
from collections.abc import Sequence
from enum import Enum
from functools import lru_cache

from cvtool.eval import reply_patterns as patterns
from cvtool.schemas.records import LETTERS

# Of a longer reply, only the end is read, once its thinking is removed.
MAX_REPLY_CHARACTERS = 50_000
# How far past a marker its answer may reach.
_SPAN = 400


class _Unsure(Enum):
    """The reply names a choice and does not commit to it, so no weaker rule may be tried."""

    HEDGED = 0


_Reading = str | _Unsure | None


def parse_choice(reply: str, options: Sequence[str], *, cut_off: bool = False) -> str | None:
    """The letter that the reply chooses, or None. `cut_off` says that it hit the token limit."""
    menu = _menu(tuple(options))
    text = unicodedata.normalize("NFKC", without_thinking(reply)[-MAX_REPLY_CHARACTERS:])
    reading = _marked(text, menu)
    if reading is None:
        plain = _undecorated(text)
        reading = _stated(plain, menu) or _opening(plain, menu)
        if reading is None and not cut_off:
            reading = _ending(plain, menu) or _emphasised(text, menu)
    return reading if isinstance(reading, str) else None


def without_thinking(reply: str) -> str:
    """Drops thinking blocks, also one that lacks its opening tag or was never closed."""
    kept: list[str] = []
    position, thinking = 0, False
    for tag in patterns.THINKING_TAG.finditer(reply):
        if tag["close"]:
            kept = kept if thinking else []
        elif not thinking:
            kept.append(reply[position : tag.start()])
        position, thinking = tag.end(), not tag["close"]
    return "\n".join(kept if thinking else [*kept, reply[position:]])


def _words(text: str) -> str:
    """Lower-case words between single spaces. `forward-left` stays one word."""
    return " ".join(re.findall(r"\w+(?:[-']\w+)*", text.casefold().replace("’", "'")))


class _Menu:
    def __init__(self, options: Sequence[str]) -> None:
        self.letters = LETTERS[: len(options)]
        self.texts = {
            letter: _words(unicodedata.normalize("NFKC", option))
            for letter, option in zip(self.letters, options, strict=True)
        }

    def named_by(self, text: str) -> list[str]:
        """The options whose whole text this is."""
        words = _words(text)
        exact = [letter for letter, option in self.texts.items() if words and option == words]
        loose = words.replace("-", " ")
        return exact or [k for k, v in self.texts.items() if loose and v.replace("-", " ") == loose]

    def quoted_in(self, text: str) -> set[str]:
        """The options whose text occurs here, other than inside a longer option's."""
        words = f" {_words(text)} "
        found = set()
        for option in sorted(set(self.texts.values()) - {""}, key=len, reverse=True):
            if len(option) > 1 and f" {option} " in words:
                found |= {letter for letter, other in self.texts.items() if other == option}
                words = words.replace(f" {option} ", " | ")
        return found

    def letters_in(self, text: str) -> set[str]:
        return set(patterns.MENTIONED_LETTER.findall(text)) & set(self.letters)


_menu = lru_cache(maxsize=4096)(_Menu)


def _undecorated(text: str) -> str:
    for pattern, replacement in patterns.DECORATIONS:
        text = pattern.sub(replacement, text)
    return text.strip()


def _marked(text: str, menu: _Menu) -> _Reading:
    reading: _Reading = None
    end = 0
    for mark in patterns.MARKED.finditer(text):
        inside = _undecorated(next(part for part in mark.groups() if part is not None))
        found = _stated(inside, menu) or _opening(inside, menu) or _ending(inside, menu)
        if found is None:
            # An empty tag, or the prompt's placeholder, leaves an earlier answer standing.
            continue
        between = text[end : mark.start()][-_SPAN:]
        listed = reading not in (None, found) and patterns.JOINS_ALTERNATIVES.search(between)
        reading, end = _Unsure.HEDGED if listed else found, mark.end()
    after = _undecorated(text[end : end + _SPAN])
    if isinstance(reading, str) and _offers_another(after, reading, menu):
        return _Unsure.HEDGED
    return reading


def _stated(text: str, menu: _Menu) -> _Reading:
    """The last statement decides, since a model may correct itself."""
    readings: list[tuple[int, _Reading]] = []
    for lead in patterns.ANSWER_LEAD.finditer(text):
        readings.append((lead.start(), _head(text[lead.end() : lead.end() + _SPAN], menu)))
    for claim in patterns.LETTER_IS_RIGHT.finditer(text):
        if claim["letter"] in menu.letters:
            listed = claim["other"] or _offers_another(text[claim.end() :], claim["letter"], menu)
            readings.append((claim.start(), _Unsure.HEDGED if listed else claim["letter"]))
    readings = sorted((pair for pair in readings if pair[1]), key=lambda pair: pair[0])
    if not readings:
        return None
    start, reading = readings[-1]
    before = patterns.SENTENCE_END.split(text[max(0, start - _SPAN) : start])[-1]
    if patterns.WITHHOLDS_STATEMENT.search(before):
        return _Unsure.HEDGED
    return reading


def _head(span: str, menu: _Menu) -> _Reading:
    """The choice that the span begins with: a letter, a letter with its text, or a text."""
    sentence, *_ = patterns.SENTENCE_END.split(span.strip(), maxsplit=1)
    found = patterns.LEADING_LETTER.match(span)
    if not found or not _is_letter(found, menu):
        named = menu.named_by(sentence) or menu.named_by(patterns.REASON.split(sentence)[0])
        if len(named) == 1 and not _offers_another(span, named[0], menu):
            return named[0]
        return _Unsure.HEDGED if named else None
    letter, rest = found["letter"].upper(), span[found.end() :]
    if letter not in menu.letters:
        # X is the prompt's placeholder. Any other letter is an answer, and not one on offer.
        return None if letter == "X" else _Unsure.HEDGED
    label = patterns.SENTENCE_END.split(rest.lstrip(" .:)"), maxsplit=1)[0]
    contradicted = (named := menu.named_by(label)) and letter not in named
    listed = patterns.NEXT_IN_LIST.match(rest)
    if contradicted or (listed and listed["letter"].upper() in set(menu.letters) - {letter}):
        return _Unsure.HEDGED
    if patterns.IS_WRONG.match(rest):
        return None
    return _Unsure.HEDGED if _offers_another(rest, letter, menu) else letter


def _is_letter(found: re.Match[str], menu: _Menu) -> bool:
    """Tells a letter from the article "A", the pronoun "I", and a short word."""
    rest = found.string[found.end() :].split("\n", 1)[0]
    letter = found["letter"]
    if found["named"] or not re.match(r"\s*[\"']?\w", rest) or rest[0] > "\u2e7f":
        return True
    if letter.upper() in menu.named_by(patterns.SENTENCE_END.split(rest)[0]):
        return True
    if letter in "AI":
        return bool(patterns.FOLLOWS_A_LETTER.match(rest))
    return letter.isupper() or bool(patterns.NEXT_IN_LIST.match(rest))


def _offers_another(rest: str, letter: str, menu: _Menu) -> bool:
    """Whether what follows a choice holds another one open."""
    for hedge in patterns.ALTERNATIVE.finditer(rest[:_SPAN]):
        sentence = patterns.SENTENCE_END.split(rest[: hedge.start()])[-1]
        if patterns.NEGATION.search(sentence) and not patterns.DOUBT.search(sentence):
            continue  # "not A or C" rules options out.
        other = hedge["also"] or patterns.SENTENCE_END.split(rest[hedge.end() :][:_SPAN])[0]
        found = patterns.LEADING_LETTER.match(other)
        named = [found["letter"].upper()] if found and _is_letter(found, menu) else []
        ruled_out = patterns.NEGATION.search(other) and not patterns.DOUBT.search(other)
        if {*named, *menu.named_by(other)} & set(menu.letters) - {letter} and not ruled_out:
            return True
    return False


def _opening(text: str, menu: _Menu) -> _Reading:
    if len(named := menu.named_by(text[: 2 * _SPAN])) == 1:
        return named[0]
    # A reply that goes through the options one by one opens with A, and has not chosen it.
    if len(set(patterns.LIST_ENTRY.findall(text)) & set(menu.letters)) > 1:
        return None
    found = patterns.LEADING_LETTER.match(text)
    if found and patterns.DISCUSSES.match(text[found.end() :]):
        return None
    reading = _head(text[:_SPAN], menu)
    if isinstance(reading, str) and patterns.CHANGE_OF_MIND.search(text):
        return None if _ending(text, menu) not in (None, reading) else reading
    return reading


def _ending(text: str, menu: _Menu) -> _Reading:
    """Prose whose last sentence ends on one option, and neither doubts nor denies it."""
    text = text[-4 * _SPAN :].rstrip(" \t\n.!。\"'")
    lines = text.split("\n")
    if text.endswith("?") or _ends_a_list(lines, menu):
        return None
    *earlier, sentence = patterns.SENTENCE_END.split(patterns.LABEL_STOP.sub(r"\1) ", text))
    clause = patterns.CONCLUSION.split(sentence)[-1]
    candidates = menu.letters_in(clause) | menu.quoted_in(clause)
    if len(candidates) != 1 or patterns.NEGATION.search(_beside_options(clause, menu)):
        return None
    letter = candidates.pop()
    if patterns.OPENS_ALTERNATIVE.search(_beside_options(sentence, menu)):
        return _Unsure.HEDGED
    if earlier and patterns.MAYBE.search(earlier[-1]) and patterns.MAYBE.search(sentence):
        return _Unsure.HEDGED
    on_text = f" {_words(clause)}".endswith(f" {menu.texts[letter]}")
    on_letter = patterns.FINAL_LETTER.search(clause)
    return letter if on_text or (on_letter and on_letter["letter"] == letter) else None


def _ends_a_list(lines: list[str], menu: _Menu) -> bool:
    """Whether the last line is the next entry in a list of the options."""
    entries = [
        letter
        for line in lines
        for letter in patterns.LIST_ENTRY.findall(line) or menu.named_by(line)
    ]
    is_entry = patterns.LIST_ENTRY.search(lines[-1]) or menu.named_by(lines[-1])
    return bool(is_entry) and len(entries) > 1 and entries[-1] not in entries[:-1]


def _beside_options(text: str, menu: _Menu) -> str:
    """The words that are the model's own. An option's text may itself hold "not" or "or"."""
    words = _words(text)
    for letter in menu.quoted_in(text):
        words = words.replace(menu.texts[letter], "")
    return words


def _emphasised(text: str, menu: _Menu) -> _Reading:
    """One option in bold or brackets, in a reply that names no other letter."""
    spans = [span for span in patterns.EMPHASIS.finditer(text) if _head(span[1], menu)]
    readings = {_head(span[1], menu) for span in spans}
    if len(readings) != 1 or len(menu.letters_in(_undecorated(text)) | readings) != 1:
        return None
    start, end = spans[-1].span()
    sentence = patterns.SENTENCE_END.split(text[:start])[-1]
    sentence += patterns.SENTENCE_END.split(text[end:])[0]
    if patterns.NEGATION.search(sentence) or patterns.OPENS_ALTERNATIVE.search(sentence):
        return None
    return readings.pop()
