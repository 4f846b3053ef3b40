"""The reference answers of perceptron, exported from its notebook by `set16 build`."""

import numpy as np


X_AND = np.array([[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]])


Y_AND = np.array([0, 0, 0, 1])


W_START = (0.3, -0.1)  # the starting weights


THRESHOLD = 0.25


ETA = 0.1  # the learning rate


def predict(X, w, threshold):
    """The prediction, 0 or 1, for each row of X."""
    scores = X @ w
    return np.where(scores >= threshold, 1, 0)


# Write it in this form: first_epoch = [[w1, w2], [w1, w2], [w1, w2], [w1, w2]]
first_epoch = [[0.3, -0.1], [0.3, -0.1], [0.2, -0.1], [0.3, 0.0]]


def update(w, x, y, eta, threshold):
    """The weights after learning from one row x with label y."""
    y_hat = predict(np.array([x]), w, threshold)[0]
    return w + eta * (y - y_hat) * x


def train(X, y, w, eta, threshold, max_epochs):
    """The final weights, and the number of mistakes in each epoch."""
    w = np.array(w, dtype=float)
    mistakes = []
    for _ in range(max_epochs):
        wrong = 0
        for x, label in zip(X, y, strict=True):
            if predict(np.array([x]), w, threshold)[0] != label:
                wrong += 1
            w = update(w, x, label, eta, threshold)
        mistakes.append(wrong)
        if wrong == 0:
            break
    return w, mistakes


# Write it in this form: sign_eta = a number
sign_eta = 0.05  # a mistake now makes y - y_hat equal to 2 or -2, so half the rate takes the same step
