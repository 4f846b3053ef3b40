"""Hidden checks for backpropagation. No hidden unit sits at zero, where either ReLU slope is right."""

import numpy as np

import reference
from autograder.authoring import Case, exercise


def nonzero(rng, *shape):
    """Two-decimal numbers between 0.2 and 1.5 in size, of both signs."""
    signs = rng.permutation(np.resize([1, -1], np.prod(shape))).reshape(shape)
    return signs * rng.integers(20, 151, size=shape) / 100


def labels(rng, n):
    """A column with both labels in it."""
    return rng.permutation(np.resize([0.0, 1.0, 0.0], n)).reshape(n, 1)


@exercise(points=2, exact_shape=True)
def output_error(rng):
    """The error at the output"""
    yield dict(A2=rng.choice([0.2, 0.4, 0.6, 0.8], size=(4, 1), replace=False), y=np.array([[1.0], [0.0], [0.0], [1.0]]))
    for n in (5, int(rng.integers(9, 16))):
        yield dict(A2=rng.uniform(0.05, 0.95, size=(n, 1)).round(2), y=labels(rng, n))


output_error.mistake(
    "Sign flipped",
    "The error is prediction minus truth, the opposite of a residual. With this sign, training would raise the loss.",
    {"A2 - y": "y - A2"},
)
output_error.mistake(
    "Not divided by n",
    "The loss is a mean over the rows, so each row's error is divided by the number of rows.",
    {" / len(y)": ""},
)
output_error.mistake("Divided by n twice", "The loss has one 1/n, so divide just once.", {"len(y)": "len(y) ** 2"})
output_error.mistake(
    "Extra sigmoid derivative",
    "The sigmoid's derivative has already cancelled against that of the log loss. Do not multiply by it again.",
    {"(A2 - y)": "(A2 - y) * A2 * (1 - A2)"},
)
output_error.mistake(
    "Error at A2, not at Z2",
    "This is the derivative in the probability. Go on through the sigmoid, and the denominator cancels.",
    {"(A2 - y)": "(A2 - y) / (A2 * (1 - A2))"},
)
for edit in [{"A2 - y": "A2.ravel() - y"}, {"A2 - y": "A2 - y.ravel()"}]:
    output_error.mistake(
        "Broadcast to (n, n)",
        "A flat array and a column make a table of every pair. Both arguments arrive as columns: leave them so.",
        edit,
    )
output_error.mistake(
    "Errors averaged into one number",
    "Each row keeps an error of its own. Divide by n, but do not add up the rows.",
    "return np.mean(A2 - y)",
)
output_error.notebook_variable({"len(y)": "len(Y_XOR)"})
output_error.mistake(
    "A flat array in place of a column",
    "The numbers are right, but the next step needs a column. Arithmetic on whole columns keeps their shape.",
    {"(A2 - y)": "(A2 - y).ravel()"},
)
output_error.also_right("in place", "A2 -= y\nA2 /= A2.shape[0]\nreturn A2")
output_error.also_right("a list", "return [[(a[0] - label[0]) / y.size] for a, label in zip(A2, y)]")
output_error.also_right("clipped, in float32", "return np.float32(np.clip(A2, 1e-7, 1 - 1e-7) - y) / len(A2)")
output_error.also_right(
    "the chain rule in full, with an epsilon",
    "dA2 = (1 - y) / (1 - A2 + 1e-9) - y / (A2 + 1e-9)\nreturn dA2 * A2 * (1 - A2) / len(y)",
)


@exercise(points=2, exact_shape=True)
def hidden_error(rng):
    """Send the error back"""
    yield dict(dZ2=np.array([[0.5], [-0.25], [1.0]]), W2=rng.choice([-4.0, 2.0, 6.0, 8.0], (2, 1), replace=False))
    for n, h in [(5, 1), (3, 4), (8, 5)]:
        yield dict(dZ2=nonzero(rng, n, 1), W2=nonzero(rng, h, 1))


for edit in [{"W2.T": "W2"}, {"@ W2.T": "* W2"}, "return np.dot(dZ2, W2)"]:
    hidden_error.mistake(
        "Missing transpose",
        "dZ2 and W2 are both columns. To get one entry for each row and each unit, the weights must lie along a row.",
        edit,
    )
hidden_error.mistake(
    "Rows and units swapped",
    "Your result is (h, n). It needs a row for each row of data, and a column for each hidden unit.",
    "return W2 @ dZ2.T",
)
hidden_error.mistake(
    "Divided by n twice",
    "dZ2 already holds the 1/n of the mean loss. Do not divide again.",
    {"W2.T": "W2.T / len(dZ2)"},
)
hidden_error.mistake("Sign flipped", "The chain rule adds no minus sign at this step.", {"dZ2 @": "-dZ2 @"})
for edit in [{"W2.T": "W2.T()"}, {"W2.T": "t(W2)"}]:
    hidden_error.mistake(
        "Transpose called as a function",
        "In numpy, .T follows the array's name, with no brackets. There is no function t.",
        edit,
    )
hidden_error.also_right("outer", "return np.outer(dZ2, W2)")
hidden_error.also_right("broadcasting", "return dZ2 * W2.ravel()")
hidden_error.also_right("einsum in float32", "return np.einsum('ik,jk->ij', np.float32(dZ2), np.float32(W2))")
hidden_error.also_right(
    "loops and other names",
    "def hidden_error(errors, weights):\n    return [[e[0] * w[0] for w in weights] for e in errors]",
)


@exercise(points=2, exact_shape=True)
def relu_gate(rng):
    """Through the ReLU"""
    # Each sign of error meets a unit that was on and one that was off.
    sizes = rng.choice(np.arange(1.0, 10.0), size=(3, 2), replace=False)
    yield dict(dA1=sizes * [[1], [-1], [1]], Z1=np.array([[2.0, -3.0], [0.5, -2.0], [-1.0, 4.0]]))
    for n, h in [(3, 4), (8, 5)]:
        yield dict(dA1=nonzero(rng, n, h), Z1=nonzero(rng, n, h))


for edit in ["return dA1", {"Z1 > 0": "np.maximum(Z1, 0) >= 0"}]:
    relu_gate.mistake(
        "Mask left out, or always true",
        "Every error passes, even where the unit was off. Test the sign of Z1: a test of A1 >= 0 is true everywhere.",
        edit,
    )
relu_gate.mistake(
    "Mask inverted",
    "You keep the error where the unit was off. It passes where the unit was on.",
    {"Z1 > 0": "Z1 <= 0"},
)
relu_gate.mistake(
    "Mask taken from dA1",
    "An error of either sign may pass. The forward pass decided whether the unit was on, so look at Z1.",
    {"Z1 > 0": "dA1 > 0"},
)
relu_gate.mistake(
    "Multiplied by Z1",
    "Multiply by the ReLU's slope, which is 1 or 0, not by its input.",
    {"(Z1 > 0)": "Z1"},
)
relu_gate.mistake(
    "Multiplied by A1",
    "Multiply by the ReLU's slope, not by its value. Where the unit was on, the error passes unchanged.",
    {"(Z1 > 0)": "np.maximum(Z1, 0)"},
)
relu_gate.mistake(
    "The ReLU applied again",
    "That is the forward step. Going back, it is the error dA1 that passes or is stopped.",
    "return np.maximum(Z1, 0)",
)
relu_gate.mistake(
    "Only the mask returned",
    "These are the ReLU's slopes. The chain rule multiplies them by the error that arrives.",
    {"dA1 * ": ""},
)
relu_gate.also_right("slope 1 at zero", "return np.where(Z1 >= 0, dA1, 0)")
relu_gate.also_right("in place", "dA1[Z1 <= 0] = 0\nreturn dA1")
relu_gate.also_right("the mask written over Z1", "Z1[Z1 > 0] = 1\nZ1[Z1 < 0] = 0\nreturn np.float32(Z1 * dA1)")
relu_gate.also_right(
    "loops and a helper",
    """
def slope(z):
    return 1 if z > 0 else 0


def relu_gate(errors, scores):
    return [[e * slope(z) for e, z in zip(*rows)] for rows in zip(errors, scores)]
""",
)


def network(rng, n, p, h):
    """Data and weights for which each unit is on for some rows and off for others, and no gradient is near zero."""
    while True:
        X, y = nonzero(rng, n, p), labels(rng, n)
        weights = dict(W1=nonzero(rng, p, h), b1=nonzero(rng, 1, h), W2=nonzero(rng, h, 1), b2=nonzero(rng, 1, 1))
        Z1, _, A2 = reference.forward(X, **weights)
        gated = abs(Z1).min() > 0.005 and (Z1 > 0).any(axis=0).all() and (Z1 < 0).any(axis=0).all()
        if gated and abs(A2 - 0.5).max() < 0.49:
            sizes = [abs(gradient).max() for gradient in reference.gradients(X, y, *weights.values())]
            if min(sizes) > 0.02:
                return dict(X=X, y=y, **weights)


def learning_task(rng, n=160, p=3, h=6):
    """A noisy, curved rule for a network to learn, and its starting weights."""
    X = rng.normal(size=(n, p)).round(2)
    y = (X[:, [0]] * X[:, [1]] + X[:, [2]] + rng.normal(scale=0.3, size=(n, 1)) > 0).astype(float)
    W1, b1, W2, b2 = reference.starting_weights(p, h, seed=rng.integers(2**32))
    return dict(X=X, y=y, W1=W1, b1=b1 + 0.01, W2=W2, b2=b2)


@exercise(points=4, returns=("dW1", "db1", "dW2", "db2"))
def gradients(rng):
    """All the gradients"""
    # Every probability is 0.5, so the gradients are round. The sizes differ, so each can be told in a shape.
    k = float(rng.integers(1, 5))
    yield dict(
        X=np.array([[3.0, 0.0], [1.0, 1.0], [-1.0, -2.0], [2.0, -3.0]]),
        y=np.array([[1.0], [1.0], [0.0], [1.0]]),
        W1=np.array([[1.0, -1.0, -1.0], [0.0, 2.0, -1.0]]),
        b1=np.zeros((1, 3)),
        W2=np.array([[k], [2 * k], [k]]),
        b2=np.array([[-3 * k]]),
    )
    yield network(rng, n=5, p=2, h=3)
    yield network(rng, n=9, p=4, h=5)
    # Over 1,000 seeds, float32 or an epsilon of 1e-7 moved the loss by at most 0.00003, and never moved the AP. Its
    # tolerance leaves room for two test rows to swap ranks. The nearest mistakes (a mean for the biases, Z1 for A1)
    # move the loss by 0.02 at the median, yet meet the target on 4-6% of 200 seeds: the exact cases catch those.
    tolerance = {"training loss": 0.002, "test AP": 0.03}
    yield Case(learning_task(rng), measure=reference.trained_scores, tolerance=tolerance)


RESULTS = "return dW1, db1, dW2, db2"

gradients.mistake(
    "Sign flipped",
    "Every gradient points downhill. They should point uphill: it is the training loop that turns them round.",
    {RESULTS: "return -dW1, -db1, -dW2, -db2"},
)
for edit in [
    {"output_error(A2, y)": "np.divide(output_error(A2, y), len(y))"},
    {"X.T @ dZ1": "X.T @ dZ1 / len(y)", "A1.T @ dZ2": "A1.T @ dZ2 / len(y)"},
    {"np.sum(dZ1": "np.mean(dZ1", "np.sum(dZ2": "np.mean(dZ2"},
]:
    gradients.mistake(
        "Divided by n twice",
        "output_error has already divided by n. From there on, take sums over the rows: no mean, and no more division.",
        edit,
    )
gradients.mistake(
    "Not divided by n",
    "These are the gradients of the summed loss. Start from output_error, which holds the 1/n of the mean.",
    {"output_error(A2, y)": "A2 - y"},
)
gradients.mistake(
    "Extra sigmoid derivative",
    "output_error gives the error at Z2, already through the sigmoid. Use it as it is.",
    {"output_error(A2, y)": "output_error(A2.copy(), y) * A2 * (1 - A2)"},
)
for edit in [{"X.T @": "X @"}, {"A1.T @": "A1 @"}, {"X.T @": "X @", "A1.T @": "A1 @"}]:
    gradients.mistake(
        "Missing transpose",
        "A weight's gradient sums over the n rows, so n must be the inner size of the product. Write out the shapes.",
        edit,
    )
gradients.mistake(
    "dW1 transposed",
    "dW1 has the shape of W1: a row for each input, and a column for each hidden unit.",
    {"X.T @ dZ1": "np.transpose(dZ1) @ X"},
)
for edit in [{"relu_gate(dA1, Z1)": "dA1"}, {"relu_gate(dA1, Z1)": "dA1 * (A1 >= 0)"}]:
    gradients.mistake(
        "Mask left out, or always true",
        "Errors reach units that were off. Pass dA1 through relu_gate, and give it Z1: A1 is never negative.",
        edit,
    )
gradients.mistake(
    "Bias gradient summed to one number",
    "Each hidden unit has its own bias, so db1 needs one sum for each column. Say which axis to sum over.",
    {"np.sum(dZ1, axis=0, keepdims=True)": "np.sum(dZ1)"},
)
for edit in [{"dZ1, axis=0": "dZ1, axis=1"}, {"dZ1, axis=0": "dZ1, axis=1", "dZ2, axis=0": "dZ2, axis=1"}]:
    gradients.mistake(
        "Bias gradient summed over the wrong axis",
        "You have one sum for each row, and need one for each unit. The axis that you name is the one that goes away.",
        edit,
    )
gradients.mistake(
    "Z1 in place of A1",
    "The output layer's input is what leaves the ReLU, not what enters it.",
    {"A1.T @": "Z1.T @"},
)
for order in ["dW1, dW2, db1, db2", "dW2, db2, dW1, db1", "db2, dW2, db1, dW1"]:
    gradients.mistake(
        "Results in the wrong order",
        "Return the gradients in the order of the arguments: first layer first, and each weight before its bias.",
        {RESULTS: f"return {order}"},
    )
gradients.notebook_variable({"X.T @": "X_XOR.T @"})
gradients.mistake(
    "Counting from 1",
    "Unlike R, Python numbers the three results of forward 0, 1 and 2. You can also unpack them into three names.",
    {"forward(X, W1, b1, W2, b2)": "[forward(X, W1, b1, W2, b2)[i] for i in (1, 2, 3)]"},
)
gradients.also_right("flat vectors in a list", {RESULTS: "return [dW1, db1.ravel(), dW2.ravel(), db2.item()]"})
gradients.also_right("float32", {RESULTS: "return tuple(np.float32(g) for g in (dW1, db1, dW2, db2))"})
gradients.also_right("the mask from A1 > 0", {"relu_gate(dA1, Z1)": "np.where(A1 > 0, dA1, 0)"})
gradients.also_right(
    "its own forward pass, with einsum and a print",
    """
def gradients(inputs, labels, V, c, U, d):
    scores = np.dot(inputs, V) + c
    hidden = scores.clip(min=0)
    error = (1 / (1 + np.exp(-np.dot(hidden, U) - d)) - labels) / labels.size
    back = np.einsum("ik,jk,ij->ij", error, U, scores >= 0)
    print(back.shape)
    return np.einsum("ij,ik->jk", inputs, back), back.sum(0), np.dot(hidden.T, error), error.sum()
""",
)
gradients.also_right(
    "a loop over the rows",
    """
totals = [np.zeros_like(w) for w in (W1, b1, W2, b2)]
for x, label in zip(X, y):
    z, a, p = forward(x, W1, b1, W2, b2)
    error = (p - label).item() / len(X)
    back = error * W2.T * (z > 0)
    for total, part in zip(totals, (np.outer(x, back), back, error * a.T, error)):
        total += part
return totals
""",
)
