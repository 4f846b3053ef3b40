"""Reads a date and time as people and programs write them, and refuses to guess."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from dateutil import parser

ZONE_NAME = re.compile(r"[\[(]?\b([A-Za-z]{2,}(?:/[A-Za-z][\w+-]*)+)[\])]?")
# An abbreviation counts only on the dates when its place uses it. CST, IST and BST each mean
# several places.
PLACES = {
    "America/Los_Angeles": ("PST", "PDT"),
    "America/Denver": ("MST", "MDT"),
    "America/Chicago": ("CDT",),
    "America/New_York": ("EST", "EDT"),
    "Europe/Berlin": ("CET", "CEST"),
    "Europe/Athens": ("EET", "EEST"),
    "Asia/Tokyo": ("JST",),
    "Australia/Sydney": ("AEST", "AEDT"),
}
ADVICE = "Write it like 2026-03-09 23:59 America/New_York."


@dataclass
class _Clock:
    """A written time, apart from any zone's name."""

    wall: datetime = datetime.min
    abbreviation: str | None = None
    offset: int | None = None  # seconds

    def note_zone(self, abbreviation: str | None, offset: int | None) -> None:
        if abs(offset or 0) > 14 * 3600:
            raise ValueError
        self.abbreviation, self.offset = abbreviation, offset

    def instants(self, zone: tzinfo) -> set[datetime]:
        """Those at which a zone's clocks show this time."""
        found = set()
        for fold in (0, 1):
            local = self.wall.replace(tzinfo=zone, fold=fold)
            utc = local.astimezone(UTC)
            exists = utc.astimezone(zone).replace(tzinfo=None) == self.wall
            has_offset = self.offset is None or local.utcoffset() == timedelta(seconds=self.offset)
            if exists and has_offset and self.abbreviation in (None, local.tzname()):
                found.add(utc.replace(tzinfo=None))
        return found


def zone_named(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(
            f"There is no time zone called {name!r}. Zones have names like America/New_York."
        ) from None


def zone_in(text: str) -> str:
    """The name of the zone that a written time gives, if it gives one."""
    found = ZONE_NAME.search(text)
    return found[1] if found else ""


def _read_clock(text: str) -> _Clock:
    clock = _Clock()
    # dateutil reads "UTC+2" as POSIX does, as two hours behind.
    plain = re.sub(r"\b(?:UTC|GMT)\s*(?=[+-]\d)", "", ZONE_NAME.sub("", text)).strip()
    try:
        wall = swapped = parser.parse(plain, default=datetime(2000, 1, 1), tzinfos=clock.note_zone)
        with_other_defaults = parser.parse(plain, default=datetime(2004, 3, 3, 3), ignoretz=True)
        if not re.match(r"\d{4}", plain):
            swapped = parser.parse(plain, dayfirst=True, ignoretz=True)
    except (ValueError, OverflowError):
        raise ValueError(f"{text[:60]!r} is not a date and time. {ADVICE}") from None
    if wall != with_other_defaults or not 1970 <= wall.year < 2200:
        raise ValueError(f"{text!r} needs a year, a month, a day and a time. {ADVICE}")
    if wall.date() != swapped.date():
        raise ValueError(f"{text!r} could be {wall:%d %B} or {swapped:%d %B}. {ADVICE}")
    clock.wall = wall
    return clock


def _zone_by_abbreviation(text: str, clock: _Clock, home: tzinfo | None) -> tzinfo:
    places = [ZoneInfo(place) for place, used in PLACES.items() if clock.abbreviation in used]
    for zone in [home, *places]:
        if zone and clock.instants(zone):
            return zone
    raise ValueError(
        f"In {text!r}, {clock.abbreviation} is not one clear zone on that date. {ADVICE}"
    )


def read(text: str, home: tzinfo | None, bare: tzinfo | None = None) -> datetime:
    """An instant in UTC, without a zone, as nbgrader keeps them. Raises ValueError with the cause.

    `home` is the course's zone. A time that names no zone is in `bare`, or else in `home`.
    """
    clock = _read_clock(text)
    zone = bare or home
    if name := zone_in(text):
        zone = zone_named(name)
    elif clock.offset is not None:
        zone, clock.abbreviation = timezone(timedelta(seconds=clock.offset)), None
    elif clock.abbreviation:
        zone = _zone_by_abbreviation(text, clock, home)
    if zone is None:
        raise ValueError(f"{text!r} has no time zone. {ADVICE}")

    found = clock.instants(zone)
    if len(found) > 1:
        raise ValueError(
            f"{text!r} happens twice in {zone}, as the clocks go back. "
            "Add its offset, such as -0400."
        )
    if not found:
        raise ValueError(
            f"{text!r} never happens in {zone}: the clocks skip it, or the offset is another."
        )
    return found.pop()


def show(time: datetime, zone: tzinfo | None) -> str:
    utc = time.replace(tzinfo=UTC)
    if zone is None or str(zone) == "UTC":
        return f"{utc:%a %Y-%m-%d %H:%M} UTC"
    return f"{utc.astimezone(zone):%a %Y-%m-%d %H:%M} {zone} ({utc:%Y-%m-%d %H:%M} UTC)"
