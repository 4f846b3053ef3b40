"""Sentences that the terminal, nbgrader's log, Formgrader and the exports share."""

from collections import defaultdict
from collections.abc import Iterable

from autograder.compare.status import Status
from autograder.course.grades import Grade
from autograder.course.store import Change
from autograder.engine.result import Hold, Mark

MOST_NAMED = 20
GUESSED = "Matched by name alone"
DRAFT = "A draft, which was never submitted"
BELIED = "On time by its folder's name, but changed after the deadline"
ACCEPT = "Or let those marks count as they stand, with `set16 accept {}`."


def number(value: float) -> str:
    return f"{round(value, 2):g}"


def count(how_many: int, noun: str) -> str:
    return f"1 {noun}" if how_many == 1 else f"{how_many} {noun}s"


def final_mark(grade: Grade) -> str:
    """The mark, or the status that stands in its place."""
    return str(grade.status) if grade.total is None else number(grade.total)


def review_note(grade: Grade) -> str:
    """Empty if nothing has changed under what a person gave."""
    sentences = []
    for change in dict.fromkeys(review.change for review in grade.reviews):
        reviews = [review for review in grade.reviews if review.change == change]
        marks = [review.grade_id for review in reviews if not review.is_comment]
        comments = [review.grade_id for review in reviews if review.is_comment]
        places = []
        if marks:
            places.append(f"your mark for {', '.join(marks)}")
        if comments:
            places.append(f"your comment on {', '.join(comments)}")
        sentences.append(f"{change} under {' and '.join(places)}.")
    return " ".join(sentences)


def doubts(grade: Grade) -> dict[str, str]:
    """What the instructor should look at, though the mark counts. Each has a title and details."""
    receipt, found = grade.receipt, {}
    if receipt and receipt.guessed:
        found[GUESSED] = f"handed in as {receipt.name or receipt.key}"
    if receipt and receipt.is_draft:
        found[DRAFT] = ""
    if receipt and grade.lateness.is_belied:
        found[BELIED] = f"its files last changed at {receipt.written:%Y-%m-%d %H:%M} UTC"
    return found


def by_doubt(grades: Iterable[Grade]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for grade in grades:
        for title, details in doubts(grade).items():
            groups[title].append(f"{grade.student.id} ({details})" if details else grade.student.id)
    return groups


def problems(name: str, grade: Grade) -> list[str]:
    """What the instructor has to hear about one student's work after a run."""
    who, lines = f"{grade.student.id}, {name}", []
    if grade.status is Status.UNGRADABLE:
        lines.append(f"Could not grade {who}: {grade.cause}")
    if grade.fault:
        kept = " The last result stands." if grade.has_page else ""
        lines.append(f"{who}: {grade.fault}{kept} The next run tries again.")
    if grade.reviews:
        lines.append(f"{who}: {review_note(grade)}")
    if grade.status is Status.AWAITING and grade.cause:
        lines.append(f"{who}: {grade.cause}")
    return [line.replace("\n", " ") for line in lines]


def by_hold(grades: Iterable[Grade]) -> dict[Hold, list[tuple[Grade, list[Mark]]]]:
    """Students with their held marks, by cause. The commonest comes first."""
    groups = defaultdict(list)
    for grade in grades:
        for hold in dict.fromkeys(mark.hold for mark in grade.held if mark.hold):
            groups[hold].append((grade, [mark for mark in grade.held if mark.hold == hold]))
    return dict(sorted(groups.items(), key=lambda group: -len(group[1])))


def held_work(name: str, grades: Iterable[Grade]) -> list[str]:
    """The lines that tell the instructor what is held, and what to do about it."""
    groups, lines = by_hold(grades), []
    for hold, students in groups.items():
        listed = []
        for grade, marks in students[:MOST_NAMED]:
            listed.append(f"{grade.student.id} ({', '.join(mark.grade_id for mark in marks)})")
        if len(students) > MOST_NAMED:
            listed.append(f"and {len(students) - MOST_NAMED} more")
        lines.append(f"{name}: held for you, {count(len(students), 'submission')}. {hold.cause}")
        lines += [f"  {', '.join(listed)}", f"  {hold.remedy}"]
    if groups:
        lines.append(ACCEPT.format(name))
    return [line.replace("\n", " ") for line in lines]


def by_cause(grades: Iterable[Grade]) -> dict[str, list[str]]:
    """Students' ids, under what keeps their marks or pages back."""
    groups = defaultdict(list)
    for grade in grades:
        title = str(grade.status)
        if grade.cause and grade.status is not Status.UNGRADABLE:  # Those are each a case apart.
            title += f". {grade.cause.rstrip('.')}"
        groups[title].append(grade.student.id)
    return groups


def _automatic(mark: Mark | None, with_points: bool) -> str:
    if mark is None:
        return "none"
    score = "unmarked" if mark.auto is None else number(mark.auto)
    if mark.hold:
        score = "held"
    return f"{score}/{number(mark.points)}" if with_points else score


def _cell_changes(change: Change) -> list[str]:
    before = {mark.key: mark for mark in change.before.marks}
    after = {mark.key: mark for mark in change.after.marks}
    has_several_notebooks = len({notebook for notebook, _ in after | before}) > 1
    texts = []
    for key in after | before:
        old, new = before.get(key), after.get(key)
        with_points = not (old and new and old.points == new.points)
        was, now = _automatic(old, with_points), _automatic(new, with_points)
        if was != now and ((old and old.points) or (new and new.points)):
            text = f"{'/'.join(key) if has_several_notebooks else key[1]} {was} → {now}"
            if new and new.manual is not None:
                text += f", under your {number(new.manual)}"
            texts.append(text)
    if change.before.penalty != change.after.penalty:
        was, now = number(change.before.penalty), number(change.after.penalty)
        texts.append(f"late penalty {was} → {now}")
    return texts


def describe_change(name: str, change: Change) -> str:
    marks = f"{final_mark(change.before)} → {final_mark(change.after)}"
    if change.before.marks and change.after.marks:
        marks += f" ({'; '.join(_cell_changes(change))})"
    return f"{change.after.student.id}, {name}: {marks}, because {' and '.join(change.reasons)}."
