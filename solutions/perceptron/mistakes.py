import numpy as np
import perceptron

from fairmark import mistake


@mistake(
    "Perceptron",
    hint="A score of 0 must count as a mistake, or the weights never leave 0. Use <=, not <.",
)
class NeverStarts(perceptron.Perceptron):
    def update(self, x, y):
        return y * (self.weights @ x) < 0 and super().update(x, y)


@mistake(
    "Perceptron",
    hint="Don't compare the label with `predict`: a score of 0 is a mistake even if y is -1.",
)
class ComparesPrediction(perceptron.Perceptron):
    def update(self, x, y):
        return self.predict(x) != y and super().update(x, y)


@mistake("Perceptron", hint="Add y times x: a mistake on a negative example subtracts it.")
class LabelForgotten(perceptron.Perceptron):
    def update(self, x, y):
        if y * (self.weights @ x) > 0:
            return False
        self.weights = self.weights + x
        self.mistakes += 1
        return True


@mistake("Perceptron", hint="`np.sign` gives 0 for a score of 0, but `predict` must give -1.")
class PredictsZero(perceptron.Perceptron):
    def predict(self, x):
        return np.sign(self.weights @ x)


@mistake("train", hint="Yield the 0 of the epoch without mistakes, and stop after that.")
def clean_epoch_lost(update, points, labels, max_epochs=100):
    yield from filter(None, perceptron.train(update, points, labels, max_epochs))


@mistake("train", hint="Stop once an epoch has no mistakes: nothing would change after it.")
def never_stops_early(update, points, labels, max_epochs=100):
    for _ in range(max_epochs):
        yield sum(map(update, points, labels))


@mistake("train", hint="Write a generator: `yield` each epoch's count, and build no list.")
def returns_a_list(update, points, labels, max_epochs=100):
    return list(perceptron.train(update, points, labels, max_epochs))


@mistake(
    "VotedPerceptron",
    hint="All your voters are one array, which `+=` changes in place. Store a copy for each.",
)
class SharedWeights(perceptron.VotedPerceptron):
    def voters(self):
        return [(self._learner.weights, votes) for votes in self._votes]


@mistake("VotedPerceptron", hint="A new voter starts with one vote, not with none.")
class StartsWithNoVote(perceptron.VotedPerceptron):
    def voters(self):
        return [(weights, votes - 1) for weights, votes in super().voters()]


@mistake(
    "VotedPerceptron",
    hint="Add up each voter's votes times its prediction, +1 or -1, not times its score.",
)
class AveragesScores(perceptron.VotedPerceptron):
    def predict(self, x):
        return 1 if sum(votes * (weights @ x) for weights, votes in self.voters()) > 0 else -1


@mistake("VotedPerceptron", hint="Voters are not equal: each casts as many votes as it earned.")
class OneVoteEach(perceptron.VotedPerceptron):
    def predict(self, x):
        return 1 if sum(1 if weights @ x > 0 else -1 for weights, _ in self.voters()) > 0 else -1


@mistake("radius", hint="Each row is a point, so take lengths along axis 1.")
def lengths_of_columns(points):
    return np.linalg.norm(points, axis=0).max()


@mistake("radius", hint="That is R². Take its square root.")
def squared_radius(points):
    return (points**2).sum(axis=1).max()


@mistake("margin", hint="A score is a distance only after you divide by the separator's length.")
def not_normalised(points, labels, separator):
    return np.min(labels * (points @ separator))


@mistake(
    "margin",
    hint="Multiply by the label; an absolute value hides the examples on the wrong side.",
)
def unsigned_distance(points, labels, separator):
    return np.min(np.abs(points @ separator)) / np.linalg.norm(separator)


@mistake("mistake_bound", hint="The bound is the square of R / γ.")
def not_squared(points, labels, separator):
    return perceptron.mistake_bound(points, labels, separator) ** 0.5


@mistake("mistake_bound", hint="Squaring hides a negative margin. Check it, and raise ValueError.")
def margin_not_checked(points, labels, separator):
    return (perceptron.radius(points) / perceptron.margin(points, labels, separator)) ** 2


@mistake(
    "shrinking_margin",
    hint="One point with both labels forces mistakes, but then nothing separates the examples.",
)
def contradictory_labels(m):
    return np.ones((m, 1)), (-1) ** np.arange(m), np.ones(1)


@mistake("growing_radius", hint="A new dimension for each point won't do here: stay in the plane.")
def leaves_the_plane(m):
    return np.sqrt(m) * np.eye(m), np.ones(m), np.ones(m)


@mistake(
    "growing_radius",
    hint="numpy's integers wrap round at 2**63, so your later points are wrong. Use floats.",
)
def integers_overflow(m):
    return np.column_stack([np.ones(m), (-2) ** np.arange(m)]), np.ones(m), np.array([1, 0])
