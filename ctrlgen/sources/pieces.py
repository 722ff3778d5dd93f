"""Words as subword pieces, with stand-ins for those that the vocabulary cannot spell."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from anyascii import anyascii
from sentencepiece import SentencePieceProcessor

from ctrlgen.ids import EOS, FRAME, LABEL
from ctrlgen.sources.english import inflections
from ctrlgen.sources.language import is_content
from ctrlgen.sources.words import Word, capitalise, key_of

MAX_CUES = 12
_LONGEST_WORD = 40
_UNKNOWN = "\ue000"


@dataclass(frozen=True, eq=False)
class Passage:
    """Words as the model reads them."""

    words: Sequence[Word]
    read_as: list[str]  # each word's spelling, or its stand-in
    content: list[bool]  # the words that a selection may hold
    ids: list[int]
    word_of_piece: list[int]
    stand_ins: dict[str, str]  # a stand-in's key -> the spelling that it stands for


class Vocabulary:
    def __init__(self, model: bytes, prompt: str, language: str) -> None:
        self._pieces = SentencePieceProcessor(model_proto=model)
        self._prompt: list[int] = self._pieces.encode(prompt)
        self._unknown_pieces = len(self._pieces.encode(_UNKNOWN))
        self.language = language
        self.surfaces = [self._surface(piece) for piece in range(len(self._pieces))]
        self.encode = lru_cache(maxsize=1 << 15)(self._encode)
        self.variants = lru_cache(maxsize=1 << 14)(self._variants)
        self.cues = lru_cache(maxsize=1 << 14)(self._cues)
        self.can_spell = lru_cache(maxsize=1 << 14)(self._can_spell)

    def read(self, words: Sequence[Word]) -> Passage:
        """A source, framed by the prompt and the end mark."""
        stand_ins = self._choose_stand_ins(words)
        return self._passage(words, stand_ins, self._prompt)

    def read_text(self, words: Sequence[Word], source: Sequence[Word] = ()) -> Passage:
        """A text, without the prompt. It shares the stand-ins of its `source`."""
        stand_ins = self._choose_stand_ins([*source, *words])
        return self._passage(words, stand_ins, [])

    def own_pieces(self, passage: Passage) -> set[int]:
        """The pieces that it takes to write any form of the passage's words."""
        own = {piece for piece, word in zip(passage.ids, passage.word_of_piece, strict=True)
               if word != FRAME}  # fmt: skip
        for spelling in passage.read_as:
            own.update(*self.variants(spelling))
        for spelling in (part for word in passage.words for part in word.label.split()):
            own.update(*self.variants(spelling) if self.can_spell(spelling) else ())
        return own

    def _surface(self, piece: int) -> str:
        text = self._pieces.id_to_piece(piece)
        if not text.startswith("<"):
            return str(text).replace("▁", " ")
        if self._pieces.is_byte(piece):  # other bytes are parts of letters, which get stand-ins
            letter = chr(int(text[1:-1], 16))
            return letter if "!" <= letter <= "~" else ""
        is_special = self._pieces.is_control(piece) or self._pieces.is_unknown(piece)
        return "" if is_special else str(text)

    def _passage(
        self, words: Sequence[Word], stand_ins: dict[str, str], prompt: list[int]
    ) -> Passage:
        read_as = [stand_ins.get(word.spelling, word.spelling) for word in words]
        ids, owners = list(prompt), [FRAME] * len(prompt)
        for index, (word, spelling) in enumerate(zip(words, read_as, strict=True)):
            if word.label:
                label = self._label(word.label)
                ids += label
                owners += [LABEL] * len(label)
            pieces = self.encode(" " * word.spaced + spelling) if spelling else ()
            ids += pieces
            owners += [index] * len(pieces)
        originals = {key_of(read): spelling for spelling, read in stand_ins.items() if read}
        content = [is_content(word.spelling, self.language) for word in words]
        return Passage(words, read_as, content, [*ids, EOS], [*owners, FRAME], originals)

    def _label(self, label: str) -> tuple[int, ...]:
        parts = [part if self.can_spell(part) else anyascii(part) for part in label.split()]
        return self.encode(" " + " ".join(parts)[:_LONGEST_WORD] + ":")

    def _choose_stand_ins(self, words: Sequence[Word]) -> dict[str, str]:
        chosen: dict[str, str] = {}
        taken = {word.key for word in words}
        for word in words:
            if word.spelling in chosen or self.can_spell(word.spelling):
                continue
            chosen[word.spelling] = self._stand_in(word, taken)
            taken.add(key_of(chosen[word.spelling]))
        return chosen

    def _stand_in(self, word: Word, taken: set[str]) -> str:
        if word.is_punctuation:
            is_currency = unicodedata.category(word.spelling[0]) == "Sc"
            spare = [sign for sign in ("$£€" if is_currency else "•*|=@>®°") if sign not in taken]
            return spare[0] if spare else ""
        letters = "".join(filter(str.isalnum, anyascii(word.spelling)))[:24] or "Q"
        while key_of(letters) in taken:
            letters += "x"
        return letters

    def _can_spell(self, spelling: str) -> bool:
        if len(spelling) > _LONGEST_WORD:
            return False
        return "".join(self.surfaces[piece] for piece in self.encode(spelling)) == spelling

    def _encode(self, text: str) -> tuple[int, ...]:
        """Words are encoded one by one, so that no piece straddles two of them."""
        if text.startswith(" "):
            return tuple(self._pieces.encode(text))
        # SentencePiece puts a space before its input, so let an unknown character take it.
        return tuple(self._pieces.encode(_UNKNOWN + text)[self._unknown_pieces :])

    def _variants(self, spelling: str) -> tuple[tuple[int, ...], ...]:
        """The word's pieces in each inflection and case that a text may give it."""
        forms = [spelling, spelling.lower(), capitalise(spelling)]
        if self.language == "en" and is_content(spelling) and not spelling.isupper():
            others = sorted(inflections(spelling.lower(), degrees=False))
            forms += others + [capitalise(form) for form in others]
        spaced = [" " + form for form in dict.fromkeys(forms) if form and self.can_spell(form)]
        return tuple(self.encode(text) for text in [spelling, *spaced] if text)

    def _cues(self, spelling: str) -> tuple[int, ...]:
        """Pieces that show that the word has been written: the longest of each variant."""
        longest = (
            max(pieces, key=lambda piece: (len(self.surfaces[piece].strip()), piece))
            for pieces in filter(None, self.variants(spelling))
        )
        return tuple(dict.fromkeys(longest))[:MAX_CUES]
