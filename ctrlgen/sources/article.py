"""The story in an article as people paste it, apart from its title, byline, dates and captions."""

from collections.abc import Iterator
from itertools import pairwise
from statistics import median_high

import regex

from ctrlgen.sources.domain import Domain
from ctrlgen.sources.english import in_dictionary
from ctrlgen.sources.language import FUNCTION_WORDS, sentence_splitter
from ctrlgen.sources.words import Word, read_words

Span = tuple[int, int]
LONGEST_SENTENCE = 100  # words; a longer run is read in parts
_LONGEST_TITLE = 22
_WIDEST_WRAP = 132

_LINE = regex.compile(r"\S(?:[^\n\r\u2028\u2029]*\S)?")
_ENDS_SENTENCE = regex.compile(r"""[.!?…。][\s"'”’)\]*_]*(?:\[\d+\])*$""")
_CALENDAR = (
    r"(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?|jan(?:uary)?|feb(?:ruary)?"
    r"|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sept?(?:ember)?|oct(?:ober)?"
    r"|nov(?:ember)?|dec(?:ember)?|[ap]\.?m|gmt|utc|[ecmp][sd]?t|bst|ces?t|ist"
)
_DATE_LINE = regex.compile(
    rf"(?i)(?=.*\d)(?:[\W\d]|(?<=\d)(?:st|nd|rd|th|t|z)|(?<!\p{{L}})(?:{_CALENDAR}|"
    r"(?:first |last )?(?:published|updated|posted|modified)|on|at|of|date|ago|hours?"
    r"|min(?:ute)?s?|read)\b)++"
)
_NAME = r"\p{Lu}[\p{L}.'’-]*"
_BYLINE = regex.compile(
    rf"(?:By|BY|by|Written by|Words by|Story by):? (?:{_NAME}(?: {_NAME})+(?:$|\.$| ?[|/(•·–—-]"
    rf"| (?:and|in|for) {_NAME}|, (?:\S+ ){{0,5}}\S+$)|.{{0,40}}(?i:reporter|correspondent|staff"
    r"|writer|editor)s?\.?$)"
)
_CREDIT = (
    r"(?:file )?(?:photo(?:graph)?|image|picture|video|illustration|caption|credit|source)s?"
    r"(?: (?:caption|credit|source|copyright|courtesy))?"
)
_CREDIT_LINE = regex.compile(
    rf"(?i)[\[(]?(?:{_CREDIT}(?: ?[:|/]| by \S+ \S+(?: \S+)?$)"
    r"|image (?:caption|source),|file photo)"
)
_ASIDE = regex.compile(
    r"(?i)^(?:#+ |!\[|©|copyright \W*\d|https?://\S+$|www\.\S+$|file ?[-–—:]|advertisement\W*$"
    r"|(?:title|headline|author|byline|related|read more|see also|editor.s note|correction) ?:"
    r"|(?:sign up|subscribe|click here|follow us|share this|listen to this)\b"
    r"|(?:reporting|editing|writing) by )"
    rf"|[.(\[] ?(?:{_CREDIT} ?(?:[:/]|by )|AP Photo|file photo)[^\n]{{0,80}}$"
    r"|(?:getty images|\b(?:reuters|afp|epa)/[\w .'-]{3,40})[).\]]*$|^\[[^\]]*\]$"
)
_DASH = r" ?(?:--+|[–—]| [-_]) ?"
_PLACE = rf"(?:{_NAME}|\d+)(?:,? (?:{_NAME}|\d+|de|am|es)){{0,7}}"
_DATELINE = regex.compile(
    rf"(?:{_PLACE},? ?)?\([\w /.]{{2,30}}\){_DASH}(?=[^\p{{Ll}}\s])"
    rf"|(?i:[\w .,'’/-]{{0,40}}\((?:cnn|ap|afp|reuters|xinhua)\))(?:{_DASH}|:? (?=\p{{Lu}}))"
    rf"|(?!\p{{Lu}}\.){_PLACE}{_DASH}(?<= |—|--|\p{{Lu}}{{3}}–)(?=[\p{{Lu}}\d\"“'‘])"
    rf"|\p{{Lu}}{{3}}[\p{{Lu}} ]{{2,}}(?:, {_PLACE})?: "
)


class Article:
    def __init__(self, text: str, domain: Domain) -> None:
        self.text, self.casing, self._language = text, domain.casing, domain.language
        self._has_case = not text.islower() and not text.isupper()
        self.story, self.furniture = (
            self._sort_paragraphs() if domain.kind == "article" else (self._unwrap(), [])
        )

    def sentences(self, paragraphs: list[Span]) -> Iterator[list[Word]]:
        for paragraph in paragraphs:
            for start, end in self._sentence_spans(*paragraph):
                words = read_words(self.text, start, end)
                if any(not word.is_punctuation for word in words):
                    words = self.casing.restore(words)
                    for at in range(0, len(words), LONGEST_SENTENCE):
                        yield words[at : at + LONGEST_SENTENCE]

    def all_sentences(self) -> list[list[Word]]:
        """Every sentence in the source's order, story or not."""
        return list(self.sentences(sorted(self.story + self.furniture)))

    def _sort_paragraphs(self) -> tuple[list[Span], list[Span]]:
        paragraphs = self._unwrap()
        texts = [self.text[start:end] for start, end in paragraphs]
        is_story = [not _is_furniture(text) for text in texts]
        if sum(is_story) > 1:
            for at, text in enumerate(texts):
                if is_story[at] and len(text.split()) <= _LONGEST_TITLE and at < len(texts) - 1:
                    is_story[at] = not _is_heading(text, texts[at + 1], at == 0)
                elif at == len(texts) - 1 and len(text.split()) <= 3:
                    is_story[at] = is_story[at] and bool(_ENDS_SENTENCE.search(text))
        if not any(is_story) and texts:
            is_story[texts.index(max(texts, key=len))] = True
        story = [span for span, flag in zip(paragraphs, is_story, strict=True) if flag]
        furniture = [span for span, flag in zip(paragraphs, is_story, strict=True) if not flag]
        if story:
            start, end = story[0]
            dateline = _DATELINE.match(self.text[start : min(end, start + 120)])
            if dateline and len(self.text[start + dateline.end() : end].split()) > 3:
                furniture.append((start, start + dateline.end()))
                story[0] = (start + dateline.end(), end)
        return story, sorted(furniture)

    def _unwrap(self) -> list[Span]:
        """Lines, with hard-wrapped ones joined."""
        lines = list(_LINE.finditer(self.text))
        # Lines that break off before a lower-case word show the width of the wrapping.
        broken = [len(line[0]) for line, after in pairwise(lines) if after[0][0].islower()]
        longest = max((len(line[0]) for line in lines if " " in line[0]), default=0)
        width = median_high(broken) if broken and self._has_case else longest
        paragraphs = [line.span() for line in lines[:1]]
        for line, following in pairwise(lines):
            gap = self.text[line.end() : following.start()].replace("\r\n", "\n")
            adjacent = gap.count("\n") + gap.count("\r") <= 1
            if self._runs_on(line[0], following[0], adjacent, width):
                paragraphs[-1] = (paragraphs[-1][0], following.end())
            else:
                paragraphs.append(following.span())
        return paragraphs

    def _runs_on(self, line: str, following: str, adjacent: bool, width: int) -> bool:
        last_word, next_word = line.rsplit(None, 1)[-1], following.split(None, 1)[0]
        starts_lower = self._has_case and next_word.islower() and next_word[0].isalpha()
        if starts_lower and not _BYLINE.match(following) and not _ASIDE.match(following):
            return adjacent or not _ENDS_SENTENCE.search(last_word)
        if adjacent and line.count("(") > line.count(")"):
            return True
        if not adjacent or _is_furniture(line):
            return False
        if last_word in FUNCTION_WORDS or last_word.endswith(","):
            return True
        if _is_furniture(following) and not _DATE_LINE.fullmatch(following):
            return False
        opens_sentence = next_word.istitle() and next_word.lower() in FUNCTION_WORDS
        if opens_sentence or _DATELINE.match(following[:120]):
            return False
        return width <= _WIDEST_WRAP and len(line) + 1 + len(next_word) > 0.9 * width

    def _sentence_spans(self, start: int, end: int) -> Iterator[Span]:
        paragraph = self.text[start:end]
        if not regex.search(r"[.!?。]\W*\s\W*\w", paragraph):
            yield start, end
            return
        begin = 0
        for sentence, following in pairwise(sentence_splitter(self._language)(paragraph).sents):
            cut = following.start_char
            # spaCy gives an opening quote to the sentence before it.
            if paragraph[cut - 1] in "\"“‘'([`" and paragraph[cut - 2].isspace():
                cut -= 1
            if not self._is_abbreviation(sentence.text.rstrip(), paragraph[cut : cut + 9].strip()):
                yield start + begin, start + cut
                begin = cut
        yield start + begin, end

    def _is_abbreviation(self, before: str, after: str) -> bool:
        """spaCy knows `Gov.` but not `Sgt.`, `No. 1` or a lower-case `corp.`."""
        if not _ENDS_SENTENCE.search(before[-9:]) or (self._has_case and after[:1].islower()):
            return True
        short = regex.search(r"(?<![\w'’])(\p{L}{1,4})\.$", before[-6:])
        if not short or (self._has_case and not short[1].istitle()):
            return False
        key = short[1].lower()
        has_no_vowel = not regex.search("[aeiouy]", key)
        return (
            has_no_vowel
            or (key == "no" and after[:1].isdigit())
            or key in _TITLES
            or (not self._has_case and not in_dictionary(key))
        )


_TITLES = frozenset(["capt", "col", "maj", "gen", "rev", "prof", "det", "insp", "supt", "hon"])


def _is_furniture(line: str) -> bool:
    if len(line) > 400:
        return False
    line = " ".join(line.split())
    return bool(
        _DATE_LINE.fullmatch(line)
        or _BYLINE.match(line)
        or _CREDIT_LINE.match(line)
        or _ASIDE.search(line)
    )


def _is_heading(paragraph: str, following: str, is_first: bool) -> bool:
    """Whether a short paragraph is a title, a subheading, or a caption above its credit."""
    if not _ENDS_SENTENCE.search(paragraph):
        return True
    if _CREDIT_LINE.match(following) and len(following.split()) <= 6:
        return True
    above_byline = _BYLINE.match(following) or _DATE_LINE.fullmatch(following[:200])
    return bool(above_byline) or (is_first and paragraph.endswith(("?", "!", "U.S.", "U.K.")))
