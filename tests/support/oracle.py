"""The matching rules of docs/impact.md, written a second time: one regular expression, and no index.

It shares no code with taikit, and composes where taikit decomposes.
"""

import re
import unicodedata
from urllib.parse import quote

UNSPACED = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL", "THAI")
INTRODUCED = re.compile(
    r"((^|[^\w-]|%20|\\[nt])-[a-zA-Z]|\\([a-zA-Z]|x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|[0-7]{3})|%[0-9a-fA-F]{2}"
    r"|(\x1b|\\e|\\033|\\x1b|\\u001b)\[[0-9;]*[a-zA-Z])$"
)


def pattern(subject):
    def ways(character):
        if character.isascii() and character.isalnum():
            return character
        forms = {character, character.upper(), character.lower()}
        spellings = [re.escape(character), *(quote(form, safe="") for form in forms if not form.isascii())]
        spellings += [rf"\\+u{ord(form):04x}" for form in forms if len(form) == 1]
        spellings += [rf"\\+x{ord(form):02x}" for form in forms if len(form) == 1 and ord(form) < 256]
        if character.isascii():
            spellings += [f"%{ord(character):02x}", r"\\+" + re.escape(character), *[r"\[\.\]"] * (character == ".")]
        return f"(?:{'|'.join(spellings)})"

    return re.compile(f"(?=({''.join(map(ways, unicodedata.normalize('NFC', subject)))}))", re.IGNORECASE)


def lines_with_hits(subject, text):
    """The numbers of the lines that are hits, exact or partial."""
    regex, subject = pattern(subject), unicodedata.normalize("NFC", subject)
    lines = unicodedata.normalize("NFC", text).split("\n")
    return [
        number
        for number, line in enumerate(lines, 1)
        if any(is_hit(subject, line, *found.span(1)) for found in regex.finditer(line))
    ]


def is_hit(subject, line, start, end):
    before, after = line[:start], line[end:]
    if subject.isdecimal():
        run = re.search("[0-9A-Za-z]*$", before[-20:])[0] + subject + re.match("[0-9A-Za-z]*", after)[0]
        if run != subject and len(run) >= 16:
            return False
    first = line[start] if line[start].isalnum() else subject[0]
    last = line[end - 1] if line[end - 1].lower() == subject[-1].lower() else subject[-1]
    if continues(last, after[:1]):
        return False
    return not continues(before[-1:], first) or bool(INTRODUCED.search(before[-30:]))


def continues(left, right):
    if not left or not right or any(unicodedata.name(each, "").startswith(UNSPACED) for each in (left, right)):
        return False
    if left.isdecimal() and right.isdecimal():
        return True
    return left.isalpha() and right.isalpha() and not (left.islower() and right.isupper())
