import logistic_regression as lr
import numpy as np
import pytest

FULL_AT, RANGE = 0.85, 0.25


def cross_validated(features, signs, folds):
    """The accuracy that the experiment measures, with the descent written for whole arrays."""
    right = 0
    for fold in set(folds):
        kept = folds != fold
        scaled = features - features[kept].mean(axis=0)
        spread = scaled[kept].std(axis=0)
        scaled = np.column_stack([scaled / np.where(spread > 0, spread, 1), np.ones(len(signs))])
        signed, weights = scaled[kept] * signs[kept, None], np.zeros(scaled.shape[1])
        for _ in range(30):
            weights += 0.5 * (1 - np.tanh(signed @ weights / 2)) / 2 @ signed / len(signed)
        right += np.sum(np.where(scaled[~kept] @ weights > 0, 1, -1) == signs[~kept])
    return right / len(signs)


@pytest.mark.question("own_features")
def test_accuracy_of_own_features(reference, score):
    """tells older speeches from newer ones, by accuracy on held-out speeches"""
    rows = lr.read_passages()
    speeches = sorted({row["speech"] for row in rows})
    # Without its first words, a passage can't be looked up in a table of the handout's.
    texts = [row["text"].split(maxsplit=5)[-1] for row in rows[::2]]
    numbers = np.array([speeches.index(row["speech"]) for row in rows[::2]])
    task = np.where(numbers >= len(speeches) // 2, 1, -1), numbers % 4

    features = np.array([lr.own_features(text) for text in texts], dtype=float)
    assert features.ndim == 2 and 1 <= features.shape[1] <= 10 and np.isfinite(features).all()
    # Other data may be harder, and full marks must stay within reach.
    ours = np.array([reference.own_features(text) for text in texts], dtype=float)
    full_at = min(FULL_AT, cross_validated(ours, *task))
    score(cross_validated(features, *task), zero_at=full_at - RANGE, full_at=full_at)
