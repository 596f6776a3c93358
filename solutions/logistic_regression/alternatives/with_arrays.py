"""A solution with array operations, tuples and lists in other places, and the other tie order."""

import re

import matplotlib.pyplot as plt
import numpy as np


def split_words(text):
    return re.findall(r"[^\W_]+", text)


def stem(word):
    return re.sub(r"(?<=\w{3})(ing|ed|es|e|(?<!s)s)$", "", word.lower())


def term_frequencies(text, vocabulary):
    words = split_words(text.lower())
    return np.array([words.count(word) for word in vocabulary], dtype=float)


def word_presence(text, vocabulary):
    words = set(split_words(text.lower()))
    return tuple(word in words for word in vocabulary)


def inverse_document_frequencies(texts, vocabulary):
    df = np.sum([word_presence(text, vocabulary) for text in texts], axis=0)
    return np.log(len(texts)) - np.log(np.where(df > 0, df, len(texts)))


def capitalised_share(text):
    return np.mean(["A" <= word[0] <= "Z" for word in split_words(text)] or [0])


def contains_phrase(text, phrase):
    inner, outer = (f" {' '.join(split_words(part))} ".lower() for part in (phrase, text))
    return inner in outer


def stem_frequencies(text, stems):
    return term_frequencies(" ".join(map(stem, split_words(text))), stems)


def add_bias(features):
    return [[*row, 1] for row in features]


def joint_features(features, label_index, label_count):
    return np.kron(np.eye(label_count)[label_index], features)


def label_scores(weights, features):
    return np.einsum("kd,nd->nk", weights, features)


def partition_function(scores):
    return np.exp(scores).sum()


def softmax(scores):
    return np.exp(np.array(scores) - np.logaddexp.reduce(scores))


def log_loss(scores, label_index):
    return np.logaddexp.reduce(scores) - scores[label_index]


def sigmoid(z):
    return (1 + np.tanh(z / 2)) / 2


def log_odds(p):
    return np.log(p) - np.log1p(-p)


def numerical_gradient(function, point, step=1e-5):
    moved, slopes = point.copy(), []
    for i, value in enumerate(point.flat):
        moved.flat[i] = value - step
        below = function(moved)
        moved.flat[i] = value + step
        slopes.append((function(moved) - below) / step / 2)
        moved.flat[i] = value
    return np.reshape(slopes, point.shape).tolist()


def binary_loss(weights, features, labels):
    return np.logaddexp(0, -labels * features.dot(weights)).sum()


def binary_gradient(weights, features, labels):
    pairs = zip(features, labels, strict=True)
    return sum((sigmoid(x.dot(weights)) - (y == 1)) * x for x, y in pairs)


def train_binary(features, labels, learning_rate, steps):
    weights = [0] * len(features[0])
    for _ in range(steps):
        weights = weights - learning_rate * binary_gradient(np.array(weights), features, labels)
    return tuple(weights)


def multinomial_loss(weights, features, labels, penalty=0.0):
    scores = weights @ features.T
    losses = np.logaddexp.reduce(scores) - scores[labels, range(len(labels))]
    return losses.sum() + penalty * np.linalg.norm(weights.ravel(), 1)


def multinomial_gradient(weights, features, labels, penalty=0.0):
    gradient = penalty * ((weights > 0) * 1.0 - (weights < 0))
    for x, y in zip(features, labels, strict=True):
        gradient += np.outer(softmax(weights @ x), x)
        gradient[y] -= x
    return gradient


def train_multinomial(features, labels, label_count, learning_rate, steps, penalty=0.0):
    weights, pull = np.zeros((label_count, len(features[0]))), learning_rate * penalty
    for _ in range(steps):
        moved = weights - learning_rate * multinomial_gradient(weights, features, labels, 0)
        weights = moved - moved.clip(-pull, pull)
    return weights.tolist()


def plot_decision_regions(weights, names, largest=10):
    won = {}
    for current, bank in np.ndindex(largest + 1, largest + 1):
        _, name = max(zip(weights @ (bank, current, 1), names, strict=True))
        won.setdefault(name, []).append((bank, current))
    plt.figure()
    for name, points in won.items():
        plt.scatter(*zip(*points, strict=True), marker="s", label=name)
    plt.xlabel("Bank")
    plt.ylabel("Current")
    plt.figlegend(loc="upper left")
    return plt.gca()


def own_features(text):
    groups = ["of the", "which shall", "america american americans", "you tonight", "s t ve re ll"]
    counts = [np.log1p(term_frequencies(text, group.split()).sum()) for group in groups]
    return np.array([*counts, np.mean([len(word) for word in split_words(text)]), 1e9])
