from autograder.authoring import exercise


@exercise(points=2)
def shrink(rng):
    """Shrink the slopes"""
    yield dict(w=rng.integers(1, 9, 3) / 2, decay=0.25)
    for size in (2, 7):
        yield dict(w=rng.normal(size=size), decay=rng.uniform(0.1, 0.4))


shrink.mistake("The intercept shrinks too", "Entry 0 is not a slope.", {"[1:]": "[:]"})
shrink.mistake("Decay added", "Decay pulls a slope toward zero.", {"1 - decay": "1 + decay"})
shrink.also_right("a list", "return [w[0]] + [v - decay * v for v in w[1:]]")
