# %%
# %% [markdown]
# ## Experiment
#
# ### Check the gradients
#
# Each gap between your formula and finite differences should be below $10^{-6}$.
# %%
from collections import Counter

import matplotlib.pyplot as plt
import numpy as np
from logistic_regression import (
    add_bias,
    binary_gradient,
    binary_loss,
    capitalised_share,
    contains_phrase,
    inverse_document_frequencies,
    label_scores,
    multinomial_gradient,
    multinomial_loss,
    numerical_gradient,
    own_features,
    plot_decision_regions,
    read_passages,
    split_words,
    stem,
    stem_frequencies,
    term_frequencies,
    train_binary,
    train_multinomial,
    word_presence,
)

rng = np.random.default_rng(0)
x, w, y = rng.normal(size=(6, 4)), rng.normal(size=(3, 4)), np.array([0, 1, 2, 2, 1, 0])
signs = np.where(y == 0, 1, -1)
estimate = numerical_gradient(lambda v: binary_loss(v, x, signs), w[0])
print("binary:     ", np.abs(np.subtract(estimate, binary_gradient(w[0], x, signs))).max())
estimate = numerical_gradient(lambda v: multinomial_loss(v, x, y, 0.5), w)
print("multinomial:", np.abs(np.subtract(estimate, multinomial_gradient(w, x, y, 0.5))).max())

# %% [markdown]
# ### Decision regions, without a bias and with one

# %%
topics = ["finance", "rivers", "electricity"]
for biases in ([0, 0, 0], [0, 0, 10]):
    topic_weights = np.column_stack([[5, 3, -3], [0.5, 2, 3], biases])
    axes = plot_decision_regions(topic_weights, topics)
    axes.set_title(f"Biases {biases}")
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    axes.figure.tight_layout()
    plt.show()

# %% [markdown]
# ### Which party? Binary regression with several kinds of feature
#
# Every fourth speech is held out whole, because passages of one speech share its topics. The
# vocabulary, the idf and the scaling all come from the other speeches alone. Each word feature is
# centred, and each kind is scaled as a whole, so that one learning rate suits them all.

# %%
passages = read_passages()
texts = [row["text"] for row in passages]
speeches = sorted({row["speech"] for row in passages})
held_out = np.array([row["speech"] in speeches[::4] for row in passages])
training_texts = [text for text, held in zip(texts, held_out, strict=True) if not held]
word_counts = Counter(word.lower() for text in training_texts for word in split_words(text))
vocabulary = [word for word, _ in word_counts.most_common(1000)]
stems = sorted({stem(word) for word in vocabulary})


def prepared(columns):
    """Centre the columns, scale them to an average variance of 1, and add the bias."""
    centred = columns - columns[~held_out].mean(axis=0)
    return np.asarray(add_bias(centred / centred[~held_out].std()))


counts = np.array([term_frequencies(text, vocabulary) for text in texts], dtype=float)
idf = np.array(inverse_document_frequencies(training_texts, vocabulary))
presence = np.array([word_presence(text, vocabulary) for text in texts], dtype=float)
style = np.array([[capitalised_share(t), contains_phrase(t, "health care")] for t in texts])
feature_sets = {
    "bias alone": np.ones((len(texts), 1)),
    "capitals and a phrase": prepared(style / style[~held_out].std(axis=0)),
    "counts": prepared(counts),
    "stem counts": prepared(np.array([stem_frequencies(text, stems) for text in texts])),
    "presence": prepared(presence),
    "counts × idf": prepared(counts * idf),
}

parties = sorted({row["party"] for row in passages})
signs = np.array([1 if row["party"] == parties[0] else -1 for row in passages])
party_accuracy, party_weights = {}, {}
for name, features in feature_sets.items():
    weights = np.asarray(train_binary(features[~held_out], signs[~held_out], 3e-5, 150))
    right = np.where(features @ weights > 0, 1, -1) == signs
    party_accuracy[name], party_weights[name] = right[held_out].mean(), weights
    print(f"{name:22} training {right[~held_out].mean():.3f}, held out {party_accuracy[name]:.3f}")

ranked = [vocabulary[i] for i in np.argsort(party_weights["counts × idf"][:-1])]
print(f"Most {parties[0]}:", *ranked[::-1][:8])
print(f"Most {parties[-1]}:", *ranked[:8])

# %% [markdown]
# ### Which president? Multinomial regression with an L1 penalty
#
# The seven presidents with most passages, from the counts × idf features.

# %%
presidents = [name for name, _ in Counter(row["president"] for row in passages).most_common(7)]
chosen = np.array([row["president"] in presidents for row in passages])
labels = np.array([presidents.index(passages[i]["president"]) for i in np.flatnonzero(chosen)])
features, held = feature_sets["counts × idf"][chosen], held_out[chosen]
penalties, results = [0, 1, 3, 10, 30], []
for penalty in penalties:
    weights = np.asarray(train_multinomial(features[~held], labels[~held], 7, 1e-3, 100, penalty))
    right = np.argmax(label_scores(weights, features), axis=1) == labels
    training, unseen, used = right[~held].mean(), right[held].mean(), np.count_nonzero(weights)
    results.append((training, unseen, used))
    print(f"penalty {penalty:2}: training {training:.3f}, held out {unseen:.3f}, {used} weights")

print(f"\nThe largest weights under a penalty of {penalties[-1]}:")
for name, row in zip(presidents, weights[:, :-1], strict=True):
    print(f"{name:16}", *(vocabulary[i] for i in np.argsort(-row)[:5] if row[i] > 0))

# %%
figure, panels = plt.subplots(1, 3, figsize=(14, 4), layout="constrained")
panels[0].bar_label(panels[0].barh(list(party_accuracy), list(party_accuracy.values())), fmt="%.2f")
panels[0].set(title="Party, by features", xlabel="held-out accuracy", xlim=(0, 1))
ticks = [str(penalty) for penalty in penalties]
training, unseen, used = zip(*results, strict=True)
panels[1].plot(ticks, training, "o-", label="training")
panels[1].plot(ticks, unseen, "o-", label="held out")
panels[1].set(title="President, by penalty", xlabel="penalty", ylabel="accuracy")
panels[1].legend()
panels[2].bar_label(panels[2].bar(ticks, used))
panels[2].set(title="Weights that are not 0", xlabel="penalty")
plt.show()

# %% [markdown]
# ### Older or newer? Your own features
#
# Speech $i$ is in fold $i \bmod 4$. For each feature you see its mean in each half, and the
# accuracy of the other features without it.

# %%
numbers = np.array([speeches.index(row["speech"]) for row in passages])
eras = np.where(numbers >= len(speeches) // 2, 1, -1)


def cross_validated(columns):
    """The accuracy on held-out speeches, with each column centred and scaled."""
    right = 0
    for fold in range(4):
        kept = numbers % 4 != fold
        centred = columns - columns[kept].mean(axis=0)
        spread = centred[kept].std(axis=0)
        scaled = np.asarray(add_bias(centred / np.where(spread > 0, spread, 1)))
        weights = np.asarray(train_binary(scaled[kept], eras[kept], 0.5 / kept.sum(), 30))
        right += np.sum(np.where(scaled[~kept] @ weights > 0, 1, -1) == eras[~kept])
    return right / len(eras)


own = np.array([own_features(text) for text in texts], dtype=float)
print(f"always newer: {np.mean(eras > 0):.3f}; all your features: {cross_validated(own):.3f}")
for index, column in enumerate(own.T):
    older, newer = column[eras < 0].mean(), column[eras > 0].mean()
    without = cross_validated(np.delete(own, index, axis=1))
    print(f"feature {index}: older {older:6.2f}, newer {newer:6.2f}; without it {without:.3f}")
