"""Hidden checks for the perceptron. Only `predict` meets a tie, so a slip there costs once."""

import numpy as np

from autograder.authoring import exercise, short_answer

# Drawn scores stay this far from the threshold, so that rounding decides no prediction.
MARGIN = 0.004


def scored_rows(rng, n, p):
    """Rows, weights and a threshold that is clear of every score, with some scores between it and zero."""
    while True:
        X, w = rng.normal(size=(n, p)).round(2), rng.normal(size=p).round(2)
        threshold = round(float(rng.choice([-1, 1]) * rng.uniform(0.3, 0.9)), 2)
        scores = X @ w
        says = scores >= threshold
        clear = min(abs(scores - threshold).min(), abs(scores).min(), abs(X).min()) > MARGIN
        if clear and 0 < says.sum() < n and (says != (scores >= 0)).any():
            return X, w, threshold


@exercise(points=2)
def predict(rng):
    """Predict"""
    # Halves and quarters are exact in binary, so the middle score is the threshold however it is summed.
    a, b = rng.integers(2, 7, size=2) / 2
    yield dict(X=np.array([[0.5, 0.0], [1.0, 1.0], [2.0, 1.0]]), w=np.array([a, b]), threshold=float(a + b))
    # A score between each two of the fixed thresholds that an answer might use: 0, the notebook's 0.25, and 0.5.
    yield dict(X=np.arange(-0.25, 4.5, 0.5).reshape(-1, 1), w=np.array([0.5]), threshold=1.5)
    # Scores just short of the threshold, which any rounding would carry over it.
    yield dict(X=np.column_stack([np.ones(5), [-1 / 32, -1 / 256, -1 / 4096, 1 / 4096, 1]]), w=np.ones(2), threshold=1.0)
    for n, p in [(4, 4), (25, 3)]:
        X, w, threshold = scored_rows(rng, n, p)
        yield dict(X=X, w=w, threshold=threshold)


predict.mistake(
    "A tie gives 0",
    "A score exactly at the threshold has reached it, so the prediction there is 1. Look at your comparison.",
    {">=": ">"},
)
for edit in [{"1, 0)": "1, -1)"}, "return np.sign(X @ w - threshold)"]:
    predict.mistake("Predictions of -1 and +1", "The labels here are 0 and 1: a low score gives 0, not -1.", edit)
for edit in [{">= threshold": ">= 0"}, {">= threshold": "> 0"}, {">= threshold": ">= 0.5"}]:
    predict.mistake("Threshold ignored", "Compare each score with the argument threshold, not a fixed number.", edit)
predict.mistake(
    "Scores in place of predictions",
    "The scores are right. Now turn each into 0 or 1 by comparing it with the threshold.",
    "return X @ w",
)
predict.mistake(
    "Products not summed",
    "As in R, * multiplies entry by entry. A row has one score: the sum of those products, as in a matrix product.",
    {"X @ w": "X * w"},
)
predict.mistake(
    "One if for all the rows",
    "As in R, an if decides just one case. Compare all the scores at once, or loop over the rows.",
    "return 1 if X @ w >= threshold else 0",
)
for digits in (1, 2, 3):
    predict.mistake(
        "Scores rounded",
        "A score just below the threshold has not reached it. Compare the scores as they are.",
        {"X @ w": f"np.round(X @ w, {digits})"},
    )
predict.notebook_variable({">= threshold": ">= THRESHOLD"})
predict.also_right("booleans", "return np.dot(X, w) >= threshold")
predict.also_right("a column of floats", "return (X @ np.reshape(w, (-1, 1)) >= threshold).astype(float)")
predict.also_right("einsum in float32", "return np.einsum('ij,j->i', np.float32(X), np.float32(w)) >= threshold")
predict.also_right(
    "loops, a list and other names",
    """
def predict(rows, weights, theta):
    labels = []
    for row in rows:
        score = sum(row[j] * weights[j] for j in range(len(weights)))
        labels.append(0 if score < theta else 1)
    return labels
""",
)


first_epoch = short_answer("first_epoch", "Learn by hand", points=2)
first_epoch.mistake(
    "Weights before each row",
    "Write down the weights after each row's update. The last line is where the epoch ends.",
    "first_epoch = [[0.3, -0.1], [0.3, -0.1], [0.3, -0.1], [0.2, -0.1]]",
)
first_epoch.mistake(
    "Error sign flipped",
    "The error is the label minus the prediction. A wrong 1 must lower that row's score.",
    "first_epoch = [[0.3, -0.1], [0.3, -0.1], [0.4, -0.1], [0.4, -0.1]]",
)
first_epoch.mistake(
    "Threshold ignored",
    "Look again at row 4. Its score has to reach 0.25, not 0, to give a 1.",
    "first_epoch = [[0.3, -0.1], [0.3, -0.1], [0.2, -0.1], [0.2, -0.1]]",
)
first_epoch.mistake(
    "Input left out",
    "Each weight's step is multiplied by its own input, so a weight whose input is 0 stays where it is.",
    "first_epoch = [[0.3, -0.1], [0.3, -0.1], [0.2, -0.2], [0.3, -0.1]]",
)
first_epoch.mistake(
    "Learning rate left out",
    "Your steps have size 1. Each is multiplied by the learning rate.",
    "first_epoch = [[0.3, -0.1], [0.3, -0.1], [-0.7, -0.1], [0.3, 0.9]]",
)
first_epoch.mistake(
    "Weights not carried forward",
    "Row 4 starts from the weights that row 3 left, not from the starting weights.",
    "first_epoch = [[0.3, -0.1], [0.3, -0.1], [0.2, -0.1], [0.4, 0.0]]",
)
first_epoch.also_right("an array of sums", "first_epoch = np.array(W_START) + [[0, 0], [0, 0], [-0.1, 0], [0, 0.1]]")
first_epoch.also_right("tuples", "first_epoch = (0.3, -0.1), (0.3, -0.1), (0.2, -0.1), (0.3, 0)")


def row_scoring_near(rng, score):
    """Weights and a row whose score is near `score`, but never so near that it could pass for a prediction."""
    while True:
        w, x = rng.normal(size=(2, rng.integers(3, 6))).round(2)
        if 0.05 < abs(x @ w - score) < 0.4:
            return w, x


@exercise(points=2, exact_shape=True)
def update(rng):
    """Learn from one row"""
    w, x = rng.integers(1, 4, size=2).astype(float), np.array([2.0, -1.0])
    yield dict(w=w, x=x, y=1, eta=0.25, threshold=6.0)
    # Each label with each prediction, then two rows that a threshold of zero would put on the other side.
    for y, score, threshold in [(0, 1, 0.5), (1, -1, 0.5), (1, 1, -0.5), (0, -1, -0.5), (0, 1, 2.0), (1, -1, -2.0)]:
        w, x = row_scoring_near(rng, score)
        yield dict(w=w, x=x, y=y, eta=round(float(rng.uniform(0.15, 0.45)), 2), threshold=threshold)
    # The step of either weight alone mends this row, so a prediction made again midway stops the other's step.
    w, x = rng.integers(1, 4, size=2).astype(float), np.array([2.0, 3.0])
    yield dict(w=w, x=x, y=1, eta=0.5, threshold=float(x @ w + 1))


FROM_ONE = "w[1:] += eta * (y - y_hat) * x[1:]\n    return w"

update.mistake(
    "Error sign flipped",
    "Your weights move away from the right answer. The error is the label minus the prediction, and the step is added.",
    {"y - y_hat": "y_hat - y"},
)
update.mistake("Learning rate left out", "The step has the right direction, but eta must scale it.", {"eta * ": ""})
update.mistake(
    "Input left out",
    "All your weights move by the same amount. Each should move in proportion to its own input.",
    {") * x": ")"},
)
for edit in [{"(y - y_hat)": "y"}, {"(y - y_hat)": "(2 * y - 1)"}]:
    update.mistake(
        "Right rows update too",
        "The step depends on the error, not on the label alone. A row that is predicted rightly changes nothing.",
        edit,
    )
update.mistake(
    "Score used as the prediction",
    "The prediction in the rule is 0 or 1: what comes out after the score is compared with the threshold.",
    {"predict(np.array([x]), w, threshold)[0]": "x @ w"},
)
update.mistake(
    "Threshold ignored",
    "The row's prediction must use the argument threshold, not zero.",
    {"w, threshold)[0]": "w, 0)[0]"},
)
update.mistake(
    "Predictions of -1 and +1",
    "The labels here are 0 and 1, so the prediction must be 0 or 1 too.",
    {"predict(np.array([x]), w, threshold)[0]": "1 if x @ w >= threshold else -1"},
)
update.mistake("Only the step returned", "Return the new weights: the old ones plus the step.", {"w + eta": "eta"})
update.notebook_variable({"eta * ": "ETA * "})
update.mistake(
    "Predicts again for each weight",
    "A row has one prediction, and all the weights move by its error. Make it before your loop over the weights.",
    """
for j in range(len(w)):
    w[j] += eta * (y - predict(np.array([x]), w, threshold)[0]) * x[j]
return w
""",
)
for edit in [{"threshold)[0]": "threshold)[1]"}, {"return w + eta * (y - y_hat) * x": FROM_ONE}]:
    update.mistake("Counting from 1", "Unlike R, Python gives the first entry the index 0.", edit)
update.also_right("in place", "w += eta * (y - int(np.dot(w, x) >= threshold)) * x\nreturn w")
update.also_right("predict on a bare row", {"predict(np.array([x]), w, threshold)[0]": "predict(x, w, threshold)"})
update.also_right("float32", {"w + eta * (y - y_hat) * x": "np.float32(w + eta * (y - y_hat) * x)"})
update.also_right(
    "a helper, a print and a list",
    """
def direction(label, guess):
    return 0 if label == guess else 1 if label == 1 else -1


def update(weights, row, label, rate, theta):
    sign = direction(label, np.dot(row, weights) >= theta)
    print("direction", sign)
    return [weights[j] + sign * rate * row[j] for j in range(len(row))]
""",
)


def trace(X, y, w, eta, threshold, max_epochs):
    """Which rows are wrong in each epoch, or None if a score comes near the threshold."""
    epochs = []
    while len(epochs) < max_epochs and (not epochs or any(epochs[-1])):
        epochs.append([])
        for x, label in zip(X, y, strict=True):
            if abs(x @ w - threshold) < MARGIN:
                return None
            error = label - int(x @ w >= threshold)
            epochs[-1].append(error != 0)
            w = w + eta * error * x
    return np.array(epochs)


def training_run(rng, n, p, max_epochs, wanted, integers=False):
    """Draw rows with a bias column until the table of wrong rows, epochs by rows, is as `wanted`."""
    while True:
        X = np.column_stack([np.ones(n), rng.normal(size=(n, p - 1)).round(1)])
        w = rng.integers(-2, 3, size=p) if integers else rng.normal(scale=0.5, size=p).round(1)
        eta, threshold = (rng.integers(15, 46, size=2) / 100).tolist()
        case = dict(X=X, y=rng.integers(0, 2, size=n), w=w, eta=eta, threshold=threshold, max_epochs=max_epochs)
        wrong = trace(**case)
        if wrong is not None and wanted(wrong):
            return case


@exercise(points=3, returns=("w", "mistakes"))
def train(rng):
    """Train"""
    # AND, scaled. It settles in four epochs, so a limit of six tests the stop and a limit of two tests the limit.
    X, y, k = (
        np.array([[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]]),
        np.array([0, 0, 0, 1]),
        int(rng.integers(1, 6)),
    )
    for max_epochs in (6, 2):
        yield dict(X=X, y=y, w=k * np.array([1.5, -0.5]), eta=k * 0.5, threshold=k * 1.25, max_epochs=max_epochs)
    # With the labels reversed, the row of zeros is a mistake that moves no weight. No score can be 1.25 k.
    yield dict(X=X, y=1 - y, w=k * np.array([1.5, -0.5]), eta=k * 0.5, threshold=k * 1.25, max_epochs=2)
    # Each step is undone by the next, so every epoch ends on the weights that it began with.
    X, y = np.array([[1.0, 0.0], [1.0, 0.0], [0.0, 1.0], [0.0, 1.0]]), np.array([1, 0, 1, 0])
    yield dict(X=X, y=y, w=np.zeros(2), eta=k * 0.5, threshold=k * 0.25, max_epochs=3)
    # Settles, though the first epoch ends on a right row.
    yield training_run(rng, 4, 3, 7, lambda wrong: 2 < len(wrong) < 7 and not wrong[-1].any() and not wrong[0, -1])
    # These never settle, and their first row moves the weights, so it shows if that row is left out.
    yield training_run(rng, 6, 4, 4, lambda wrong: wrong[0, 0] and wrong[-1].sum() > 1)
    yield training_run(rng, 5, 3, 2, lambda wrong: wrong[0, 0] and wrong[-1].sum() > 1, integers=True)


ROW_STEP = "w = update(w, x, label, eta, threshold)"
STOP = "        if wrong == 0:\n            break\n"
COUNT = "        mistakes.append(wrong)\n"
MISSED = "predict(np.array([x]), w, threshold)[0] != label"

train.mistake(
    "One update per epoch",
    "Update straight after each row, so that the next row is predicted with the new weights.",
    """
mistakes = []
for _ in range(max_epochs):
    errors = y - np.ravel(predict(X, w, threshold))
    w = w + eta * errors @ X
    mistakes.append(np.count_nonzero(errors))
    if mistakes[-1] == 0:
        break
return w, mistakes
""",
)
for edit in [
    {COUNT + STOP: "            if wrong == 0:\n                break\n" + COUNT},
    {COUNT + STOP: "            if wrong == 0:\n                return w, mistakes\n" + COUNT},
    {COUNT + STOP: "            if wrong == 0:\n                return w, [*mistakes, 0]\n" + COUNT},
    {"wrong += 1": "wrong += 1\n            else:\n                break"},
    {"wrong += 1": "wrong += 1\n            else:\n                return w, [*mistakes, wrong]"},
    {
        "if predict(np.array([x]), w, threshold)[0] != label:": (
            "missed = predict(np.array([x]), w, threshold)[0] != label\n            if missed:"
        ),
        "if wrong == 0:": "if not missed:",
    },
]:
    train.mistake(
        "Stops after one clean row",
        "One right row says nothing of the others. Finish the epoch, and stop only if every row in it was right.",
        edit,
    )
train.mistake(
    "Never stops early",
    "After an epoch with no mistakes nothing can change any more. Leave the loop there.",
    {STOP: ""},
)
train.mistake(
    "Stops on unchanged weights",
    "The steps of an epoch can cancel, though its rows were wrong. Stop only after an epoch with no mistakes.",
    {"        wrong = 0\n": "        wrong, before = 0, np.copy(w)\n", "if wrong == 0:": "if np.allclose(w, before):"},
)
train.mistake(
    "Clean epoch not counted",
    "The epoch with no mistakes ran too. Record its count before you stop.",
    {COUNT + STOP: STOP + COUNT},
)
train.mistake(
    "One epoch too many",
    "Run at most max_epochs epochs. Python starts counting at 0, so count the turns that your loop makes.",
    {"range(max_epochs)": "range(max_epochs + 1)"},
)
train.mistake(
    "One epoch too few",
    "Unlike a:b in R, range(a, b) stops before b. Count the turns that your loop makes.",
    {"range(max_epochs)": "range(1, max_epochs)"},
)
for edit in [
    {"        wrong = 0\n": "", "mistakes = []": "mistakes, wrong = [], 0"},
    {"return w, mistakes": "return w, np.cumsum(mistakes)"},
]:
    train.mistake("Running total of mistakes", "Each count is for one epoch alone. Start it afresh each epoch.", edit)
for step in [
    {ROW_STEP: "w[:] = update(w.astype(float), x, label, eta, threshold)"},
    {ROW_STEP: "w += eta * (label - int(x @ w >= threshold)) * x"},
    {  # Mistakes counted as changes of the weights, which truncation hides.
        "if predict(np.array([x]), w, threshold)[0] != label:": (
            "new = np.array(update(1.0 * w, x, label, eta, threshold), w.dtype)\n            if (new != w).any():"
        ),
        ROW_STEP: "w = new",
    },
]:
    train.mistake(
        "Weights kept as integers",
        "An integer array cannot hold a fraction: numpy cuts it off, or refuses. Start from a float copy of w.",
        {"np.array(w, dtype=float)": "np.array(w)", **step},
    )
train.mistake(
    "Returns after the first epoch",
    "Indentation decides what is inside a loop. The last return belongs after the loop over the epochs.",
    {"return w, mistakes": "    return w, mistakes"},
)
train.mistake(
    "A count for every row",
    "The list needs one count for each epoch. Add to it after the loop over the rows, not inside that loop.",
    {COUNT: "    " + COUNT},
)
train.mistake(
    "Mistakes counted after the update",
    "Judge each row with the weights as they were before it: its update may already have mended it.",
    {"\n            " + ROW_STEP: "", "if predict(": ROW_STEP + "\n            if predict("},
)
train.mistake(
    "New weights thrown away",
    "Your weights never move. update returns the new ones, so keep what it returns.",
    {ROW_STEP: "update(w.copy(), x, label, eta, threshold)"},
)
train.mistake(
    "Results in the wrong order",
    "Return the weights first, then the list of mistakes.",
    {"return w, mistakes": "return mistakes, w"},
)
train.notebook_variable({"label, eta,": "label, ETA,"})
train.mistake(
    "Counts moves of the weights",
    "A row of zeros can be wrong and move no weight. Compare the prediction with the label.",
    {MISSED: "not np.allclose(update(w.copy(), x, label, eta, threshold), w)"},
)
train.mistake(
    "No mistake is ever counted",
    "The weights move, yet your count is 0. Compare each prediction with its label before the update. Comparing "
    "weights can fail: unlike R, old = w makes no copy.",
    {"wrong += 1": "pass"},
)
train.mistake(
    "The result of append is assigned",
    "append changes the list in place and returns None. Call it on a line of its own, with no assignment.",
    {"mistakes.append(wrong)": "mistakes = mistakes.append(wrong)"},
)
train.mistake(
    "Counting from 1",
    "The first row is never seen. Unlike R, Python gives it the index 0.",
    {"zip(X, y,": "zip(X[1:], y[1:],"},
)
train.also_right("arrays in a list", {"return w, mistakes": "return [np.reshape(w, (-1, 1)), np.float32(mistakes)]"})
train.also_right("float32", {"dtype=float": "dtype=np.float32"})
train.also_right(
    "a while loop that updates in place",
    """
w, counts = w.astype(float), []
while len(counts) < max_epochs and 0 not in counts:
    counts.append(0)
    for i in range(len(y)):
        error = y[i] - (np.dot(X[i], w) >= threshold)
        w += eta * error * X[i]
        counts[-1] += abs(error)
return list(w), tuple(counts)
""",
)
train.also_right(
    "updates only at a mistake, and prints",
    """
counts = []
for epoch in range(1, max_epochs + 1):
    missed = 0
    for i in range(X.shape[0]):
        if predict(X[[i]], w, threshold)[0] != y[i]:
            w = update(np.array(w, dtype=float), X[i], y[i], eta, threshold)
            missed += 1
    print("epoch", epoch, "mistakes", missed)
    counts.append(missed)
    if not missed:
        return w, counts
return w, counts
""",
)


sign_eta = short_answer("sign_eta", "Another convention", points=1)
sign_eta.mistake(
    "Same rate",
    "Work out the label minus the prediction at a mistake, in both codings. Is it the same size?",
    "sign_eta = 0.1",
)
sign_eta.mistake(
    "Scaled the wrong way",
    "The error at a mistake is larger in the new coding. What must the rate do to keep the step as it was?",
    "sign_eta = 0.2",
)
sign_eta.mistake(
    "A factor in place of the rate",
    "Give the new rate itself, not its ratio to the old one.",
    "sign_eta = 0.5",
)
sign_eta.also_right("worked out", "sign_eta = ETA / 2")
sign_eta.also_right("float32", "sign_eta = np.float32(1 / 20)")
