"""A person as one file describes them, and the forms in which names are compared."""

import re
import unicodedata
from dataclasses import dataclass

# Platforms leave these out of a file's name, as in OBrien.
DROPPED = str.maketrans("", "", "'’ʼ`\"&<>|:\\/")


@dataclass(frozen=True)
class Person:
    ids: tuple[str, ...] = ()  # user names and student numbers, the best first
    lms_id: str = ""  # the platform's own, which lasts from one assignment to the next
    email: str = ""
    first_name: str = ""  # or the whole name, where it is not split
    last_name: str = ""
    platform: str = ""
    key: str = ""  # how the platform's download for this assignment names them
    is_run_together: bool = False  # The name has lost its spaces, as in Canvas's onesample.

    @property
    def name(self) -> str:
        return f"{self.first_name} {self.last_name}".strip()

    @property
    def best_id(self) -> str:
        return next(filter(None, (*self.ids, self.lms_id, self.email)), "")

    @property
    def key_is_login(self) -> bool:
        return self.ids[:1] == (self.key,)


def words(text: str) -> list[str]:
    """Without case, accents or punctuation."""
    letters = unicodedata.normalize("NFKD", text)
    bare = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return re.findall(r"[^\W_]+", bare.casefold())


def run_together(text: str) -> str:
    return "".join(words(text))


def name_words(name: str) -> tuple[str, ...]:
    """Equal for one name in any order, and not for Lin An and Li Nan."""
    return tuple(sorted(words(name.translate(DROPPED))))


def spellings(name: str) -> set[str]:
    """A name run together, from each of its words on."""
    parts = words(name.translate(DROPPED))[:12]
    return {"".join(parts[start:] + parts[:start]) for start in range(len(parts))}


def as_folder(login: str) -> str:
    """nbgrader puts an id into its pages' scripts as it is, so none can hold an apostrophe."""
    return re.sub("['’]", "-", login)
