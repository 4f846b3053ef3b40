"""Reads a date and time as people and programs write them, and refuses to guess."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from dateutil import parser

ZONE_NAME = re.compile(r"[\[(]?\b([A-Za-z]{2,}(?:/[A-Za-z][\w+-]*)+)[\])]?")
# An abbreviation counts only on the dates when its place uses it. CST, IST and BST each mean several places.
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


def zone_named(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(f"There is no time zone called {name!r}. Zones have names like America/New_York.") from None


def zone_in(text: str) -> str:
    """The name of the zone that a written time gives, if it gives one."""
    return found[1] if (found := ZONE_NAME.search(text)) else ""


def _clock(text: str) -> tuple[datetime, str | None, int | None]:
    """The time on the wall, and the zone's abbreviation and offset if they are there."""
    given: list = [None, None]

    def note(name: str | None, offset: int | None) -> None:
        if abs(offset or 0) > 14 * 3600:
            raise ValueError
        given[:] = name, offset

    # dateutil reads "UTC+2" as POSIX does, as two hours behind.
    plain = re.sub(r"\b(?:UTC|GMT)\s*(?=[+-]\d)", "", ZONE_NAME.sub("", text)).strip()
    try:
        wall = parser.parse(plain, default=datetime(2000, 1, 1, 0), tzinfos=note)
        filled = parser.parse(plain, default=datetime(2004, 3, 3, 3), ignoretz=True)
        swapped = wall if re.match(r"\d{4}", plain) else parser.parse(plain, dayfirst=True, ignoretz=True)
    except (ValueError, OverflowError):
        raise ValueError(f"{text[:60]!r} is not a date and time. {ADVICE}") from None
    if wall != filled or not 1970 <= wall.year < 2200:
        raise ValueError(f"{text!r} needs a year, a month, a day and a time. {ADVICE}")
    if wall.date() != swapped.date():
        raise ValueError(f"{text!r} could be {wall:%d %B} or {swapped:%d %B}. {ADVICE}")
    return wall, given[0], given[1]


def read(text: str, home: tzinfo | None, bare: tzinfo | None = None) -> datetime:
    """An instant in UTC, without a zone, as nbgrader keeps them. Raises ValueError, naming the cause.

    `home` is the course's zone. A time that names no zone is in `bare`, or else in `home`.
    """
    wall, letters, offset = _clock(text)
    zone: tzinfo | None
    if named := zone_in(text):
        zone = zone_named(named)
    elif offset is not None:
        zone, letters = timezone(timedelta(seconds=offset)), None
    elif letters:
        places = [home, *(ZoneInfo(place) for place, used in PLACES.items() if letters in used)]
        zone = next((place for place in places if place and _readings(wall, place, letters, None)), None)
        if zone is None:
            raise ValueError(f"In {text!r}, {letters} is not one clear zone on that date. {ADVICE}")
    elif (zone := bare or home) is None:
        raise ValueError(f"{text!r} has no time zone. {ADVICE}")
    found = _readings(wall, zone, letters, offset)
    if len(found) > 1:
        raise ValueError(f"{text!r} happens twice in {zone}, as the clocks go back. Add its offset, such as -0400.")
    if not found:
        raise ValueError(f"{text!r} never happens in {zone}: the clocks skip it, or the offset is another.")
    return found.pop()


def _readings(wall: datetime, zone: tzinfo, letters: str | None, offset: int | None) -> set[datetime]:
    """The instants at which a zone's clocks show this time."""
    return {
        local.astimezone(UTC).replace(tzinfo=None)
        for local in (wall.replace(tzinfo=zone, fold=fold) for fold in (0, 1))
        if local.astimezone(UTC).astimezone(zone).replace(tzinfo=None) == wall
        and letters in (None, local.tzname())
        and (offset is None or local.utcoffset() == timedelta(seconds=offset))
    }


def show(moment: datetime, zone: tzinfo | None) -> str:
    utc = moment.replace(tzinfo=UTC)
    if zone is None or str(zone) == "UTC":
        return f"{utc:%a %Y-%m-%d %H:%M} UTC"
    return f"{utc.astimezone(zone):%a %Y-%m-%d %H:%M} {zone} ({utc:%Y-%m-%d %H:%M} UTC)"
