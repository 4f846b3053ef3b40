"""What differs between the platforms."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Platform:
    name: str
    # The end of a path in the download. What stands before it is the student's name, or a title and user name.
    # Groups: key (the student), file, and perhaps order, clock and late. All before `file` begins a reply's name.
    entry: str
    key_is: str = ""  # "lms_id" or "username"; else the key holds for one assignment only
    takes_feedback: bool = True
    # The gradebook: the headings that give it away, and a heading that takes marks, with its title and maximum.
    signs: tuple[str, ...] = ()
    item: str = ""
    maximum_row: str = ""
    capped: bool = False  # It skips a mark above the maximum.


CANVAS = Platform(
    "Canvas",
    r"(?<!_LATE)(?P<late>_LATE)?_(?P<key>[1-9]\d*)_(?:(?P<order>[1-9]\d*)_|(?=(?:text|link)\.html$))(?P<file>[^/]+)",
    key_is="lms_id",
    signs=("student", "id"),
    item=r"(?P<title>.+) \(\d+\)",
    maximum_row="pointspossible",
)
CANVAS_ANONYMOUS = Platform(
    "Canvas (anonymous)",
    r"^(?P<late>LATE_(?=anon)|(?=anon_\w{5}_LATE_))?(?P<key>anon_[^\W_]{5})(?:_LATE)?_"
    r"(?:(?P<order>\d+)_|(?=(?:text|link)\.html$))(?P<file>[^/]+)",
)
MOODLE = Platform(
    "Moodle",
    r"_(?P<key>\d+)_assignsubmission_(?:file|onlinetext)(?:_?/|_)(?P<file>.+)",
    signs=("identifier", "grade"),
    capped=True,
)
BLACKBOARD = Platform(
    "Blackboard",
    r"_attempt_(?P<clock>\d{4}(?:-\d\d){5})(?:_|(?=\.txt$))(?P<file>.+)",
    key_is="username",
    takes_feedback=False,
    signs=("username", "lastname"),
    item=r"(?P<title>.+) \[[^\]:]+: ?(?P<maximum>[\d.,]+) (?!Percent|Letter|Text|Complete)[^\]]*\] ?\|\d+",
)
PLATFORMS = (BLACKBOARD, MOODLE, CANVAS_ANONYMOUS, CANVAS)  # the most particular first
EXCUSED = ("ex", "excused", "exempt", "exempted")

# What a roster or a gradebook may call each column, the best first, without case, spaces or punctuation.
_HEADINGS = {
    "ids": "id username sisloginid loginid login netid userid user studentid studentnumber idnumber sisuserid sid",
    "lms_id": "lmsuserid lmsid canvasid canvasuserid",
    "email": "email emailaddress mail studentemail",
    "first_name": "firstname first givenname givennames forename",
    "last_name": "lastname last surname familyname",
    "name": "fullname name studentname student",
}
HEADINGS = {kind: names.split() for kind, names in _HEADINGS.items()}
