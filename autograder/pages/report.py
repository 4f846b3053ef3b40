"""The class report: one page that tells the instructor what needs them, and what to teach next."""

import itertools
import os
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

from autograder.course import Course
from autograder.marking.result import AWAITS_MARK, PARTLY_RIGHT
from autograder.notebooks.files import printable
from autograder.notebooks.lesson import Assignment, Role
from autograder.pages.markup import number, templates
from autograder.records.gradebook import Key
from autograder.records.people import provisional
from autograder.records.standing import Line, Standing, Status
from autograder.selfcheck import FAILED, NOT_ATTEMPTED, PASSED, Verdict

MOST_BARS = 12
OUTCOMES = (PASSED, PARTLY_RIGHT, FAILED, NOT_ATTEMPTED, AWAITS_MARK)


@dataclass(frozen=True, slots=True)
class Person:
    """A student in a list, with a link to their feedback page if they have one."""

    label: str
    link: str
    remark: str = ""


@dataclass
class Exercise:
    title: str
    points: float
    anchor: str  # of its answer, on a feedback page
    outcomes: Counter[str] = field(default_factory=Counter)


@dataclass
class Group:
    """Students whose answers to one exercise are wrong in one way. The verdict is that of the first."""

    exercise: Exercise
    verdict: Verdict
    people: list[Person] = field(default_factory=list)


@dataclass
class Bar:
    label: str
    final: int = 0
    so_far: int = 0  # of students who await a mark


def page(course: Course, assignment: Assignment, standings: Sequence[Standing], warnings: Sequence[str] = ()) -> str:
    """The page that belongs at `course.report`, from where its links lead to the feedback pages."""
    report = _Report(course, assignment, standings)
    marked = [item for item in standings if item.lines]
    scores = [_score(item) for item in marked]
    return templates.get_template("report.html").render(
        assignment=assignment,
        handed_in=sum(item.status is not Status.MISSING for item in standings),
        everyone=[(report.person(item), item, _score(item)) for item in standings],
        figures={"mean": statistics.fmean(scores), "median": statistics.median(scores)} if scores else {},
        bars=_spread(marked, assignment.points),
        exercises=[item for item in report.exercises.values() if item.outcomes],
        outcomes=OUTCOMES,
        named=_largest_first(report.named.values()),
        alike=_largest_first(group for group in report.unnamed.values() if len(group.people) > 1),
        others=report.others(),
        needs=report.needs(),
        warnings=warnings,
        share=_share,
        provisional=any(item.status is Status.AWAITING for item in marked),
    )


def _score(standing: Standing) -> float:
    return standing.earned - standing.penalty


def _share(part: int, whole: int) -> str:
    """A percentage that is 0 only for none, and 100 only for all."""
    percent = round(100 * part / whole)
    return f"{percent if part in (0, whole) else min(max(percent, 1), 99)}%"


def _largest_first(groups: Iterable[Group]) -> list[Group]:
    return sorted(groups, key=lambda group: -len(group.people))


def _spread(marked: list[Standing], maximum: float) -> list[Bar]:
    """Bars of a round width, and one more for full marks."""
    if not (marked and maximum):
        return []
    widths = (digit * 10**power for power in itertools.count() for digit in (1, 2, 5))
    width = next(width for width in widths if maximum <= width * MOST_BARS)
    bars = [*(Bar(str(edge)) for edge in range(0, MOST_BARS * width, width) if edge < maximum), Bar(number(maximum))]
    for standing in marked:
        score = round(_score(standing), 6)  # Ten marks of 0.1 do not add up to 1.
        bar = bars[-1] if score >= round(maximum, 6) else bars[max(0, int(score // width))]
        bar.final += standing.status is Status.GRADED
        bar.so_far += standing.status is not Status.GRADED
    return bars


def _outcome(line: Line) -> str:
    """What became of one exercise. The instructor's mark counts before the automatic one."""
    score = line.grade.score
    status = line.mark.verdict.status if line.mark else FAILED
    if not line.points:
        return status
    if score is None:
        return AWAITS_MARK
    if score > 0:
        return PASSED if score >= line.points else PARTLY_RIGHT
    return NOT_ATTEMPTED if status == NOT_ATTEMPTED else FAILED


def _duration(seconds: float) -> str:
    days, minutes = divmod(int(-(-seconds // 60)), 24 * 60)
    parts = ((days, "d"), (minutes // 60, "h"), (minutes % 60, "min"))
    return " ".join(f"{count} {unit}" for count, unit in parts if count)


class _Report:
    def __init__(self, course: Course, assignment: Assignment, standings: Sequence[Standing]) -> None:
        self.assignment, self.standings = assignment, standings
        # Grading puts every id into the gradebook, so only a name or an address shows that it came from a roster.
        students = (item.student for item in standings)
        self.enrolled = {item.id for item in students if item.email or item.name != item.id} - provisional(course)
        self.feedback = Path(os.path.relpath(course.feedback(), course.report(assignment.name).parent)).as_posix()
        self.exercises: dict[Key, Exercise] = {}
        for lesson in assignment.lessons:
            anchor = ""
            for part in lesson.parts:
                anchor = part.grade_id if part.role is Role.ANSWER or part.is_task else anchor
                if part.points or part.role is Role.TEST:
                    title = self._title(lesson.name, part.grade_id)
                    self.exercises[lesson.name, part.grade_id] = Exercise(title, part.points or 0, anchor)
        self.named: dict[tuple[Key, str], Group] = {}
        self.unnamed: dict[tuple[Key, str], Group] = {}
        for standing in standings:
            for line in standing.lines:
                self._count(standing, line)

    def _title(self, notebook: str, title: str) -> str:
        return f"{notebook}: {title}" if len(self.assignment.lessons) > 1 else title

    def _count(self, standing: Standing, line: Line) -> None:
        key, mark, outcome = (line.notebook, line.grade_id), line.mark, _outcome(line)
        if (exercise := self.exercises.get(key)) is None:
            return
        exercise.outcomes[outcome] += 1
        if mark:
            exercise.title = self._title(line.notebook, mark.title)
        if mark and mark.verdict.status == FAILED and outcome != PASSED:
            groups = self.named if mark.verdict.mistake else self.unnamed
            way = mark.verdict.mistake or mark.behaviour or f"/{standing.student.id}"
            group = groups.setdefault((key, way), Group(exercise, mark.verdict))
            group.people.append(self.person(standing, line=line))

    def person(self, standing: Standing, remark: str = "", line: Line | None = None) -> Person:
        student, link = standing.student, ""
        if standing.status not in (Status.MISSING, Status.NOT_GRADED):
            notebook = line.notebook if line else self.assignment.lessons[0].name
            link = quote(os.fsencode(f"{self.feedback}/{student.id}/{self.assignment.name}/{notebook}.html"))
            if line and (exercise := self.exercises.get((notebook, line.grade_id))):
                link += f"#{quote(exercise.anchor)}"
        label = student.id if student.name == student.id else f"{student.name} ({student.id})"
        return Person(printable(label), link, remark)

    def others(self) -> list[Group]:
        """The wrong answers that are like no other, by exercise."""
        found = {key: Group(exercise, Verdict(FAILED)) for key, exercise in self.exercises.items()}
        for (key, _), group in self.unnamed.items():
            if len(group.people) == 1:
                found[key].people += group.people
        return [group for group in found.values() if group.people]

    def needs(self) -> dict[str, list[Person]]:
        """The students whom a person should look at, by reason. The template says what to do about each."""
        found: dict[str, list[Person]] = defaultdict(list)
        for item in self.standings:
            if item.status in (Status.UNGRADABLE, Status.NOT_GRADED, Status.MISSING):
                found[item.status].append(self.person(item, item.cause))
            elif item.cause:
                found["time unknown"].append(self.person(item, item.cause))
            awaiting = [line for line in item.lines if line.points and line.grade.score is None]
            for reason, lines in ((Status.AWAITING, awaiting), ("changed", item.to_review)):
                if lines:
                    found[reason].append(self.person(item, ", ".join(line.grade_id for line in lines), lines[0]))
            if item.seconds_late:
                penalty = f", {number(item.penalty)} taken off" if item.penalty else ""
                by = f"by {_duration(item.seconds_late)}" if item.timestamp else "by an unknown time"
                found["late"].append(self.person(item, by + penalty))
            if item.notes:
                found["repaired"].append(self.person(item, " ".join(itertools.chain(*item.notes.values()))))
            if self.enrolled and item.student.id not in self.enrolled and item.status is not Status.MISSING:
                found["not enrolled"].append(self.person(item))
        return dict(found)
