# %% [markdown]
# ## Experiment: the State of the Union
#
# The data is a set of 250-word passages from the spoken State of the Union addresses.

# %%
import csv
import itertools
import re

import matplotlib.pyplot as plt
import numpy as np
from maximum_likelihood import (
    bigram_log_likelihood,
    binomial_mle_steps,
    coin_mle,
    conditional_mle,
    fit_bigram,
    fit_unigram,
    largest_disagreement,
    mixed_log_likelihood,
    plot_mixture_curve,
    unigram_log_likelihood,
)

with open("data/passages.csv", encoding="utf-8-sig", newline="") as file:
    passages = [row for row in csv.DictReader(file) if row["text"]]
words = [re.findall(r"[A-Za-z]+", passage["text"]) for passage in passages]
lowered = [[word.lower() for word in text] for text in words]

# %% [markdown]
# ### A coin, by formula and by Newton–Raphson
#
# Call a passage heads if it holds the word "peace".

# %%
flips = "".join("H" if "peace" in text else "T" for text in lowered)
print(f"{flips.count('H')} heads in {len(flips)} flips: the estimate is {coin_mle(flips):.7f}")
steps = binomial_mle_steps(len(flips), flips.count("H"), 0.05, 1e-6)
print("Newton–Raphson from 0.05:", ", ".join(f"{p:.7f}" for p in steps))

# %% [markdown]
# ### A conditional distribution
#
# Names of places begin with a capital. What does a word's ending say about its first letter?

# %%
by_ending = conditional_mle([(word[-2:], word[0].isupper()) for text in words for word in text])
for ending in ("ia", "an", "ly"):
    print(f"P(capital | {ending}) = {by_ending.get(ending, {}).get(True, 0):.3f}")

# %% [markdown]
# ### Three networks
#
# Each variable says whether a passage holds a word.

# %%
forward = {"war": [], "peace": ["war"], "world": ["peace"]}
reverse = {"world": [], "peace": ["world"], "war": ["peace"]}
head_to_head = {"war": [], "world": [], "peace": ["war", "world"]}
records = [{word: word in text for word in forward} for text in lowered]
print(f"chain against its reverse:  {largest_disagreement(forward, reverse, records):.4f}")
print(f"chain against head to head: {largest_disagreement(forward, head_to_head, records):.4f}")

# %% [markdown]
# ### A longer chain, with some edges reversed
#
# Five words have four edges, which can point in 16 ways. Compare each way with the chain whose
# edges all point to the right.


# %%
def network(names, arrows):
    """The graph that has one of the arrows between each name and the next."""
    graph = {name: [] for name in names}
    for (left, right), arrow in zip(itertools.pairwise(names), arrows, strict=True):
        parent, child = (left, right) if arrow == "→" else (right, left)
        graph[child].append(parent)
    return graph


names = ["war", "peace", "world", "free", "nations"]
records = [{word: word in text for word in names} for text in lowered]
for arrows in itertools.product("→←", repeat=4):
    disagreement = largest_disagreement(network(names, "→→→→"), network(names, arrows), records)
    print(*arrows, f" {disagreement:.4f}")

# %% [markdown]
# ### Four strings under one pair of models
#
# Write down your predictions for `matching_curves` before you run this cell.

# %%
training = "aabbbbccddaaaddcc"
unigram, bigram = fit_unigram(training), fit_bigram(training)
for text in (training, "ccddaaaddccbbbbaa", "adadadadadadadada", "dbdbdbdbacacacaca"):
    print(
        f"{text}: unigram {unigram_log_likelihood(text, unigram):.2f},",
        f"bigram {bigram_log_likelihood(text, unigram, bigram):.2f}",
    )
    figure = plot_mixture_curve(text, unigram, bigram)
    figure.set_size_inches(5, 3)
    figure.suptitle(text)
    figure.tight_layout()
plt.show()

# %% [markdown]
# ### How far to trust the bigram model
#
# Fit both models to more and more characters of the early speeches. Then find the best weight for
# the training text itself, and for 3,000 characters of the last speech. One copy of the alphabet
# goes before each training text, so that the unigram model knows every token.

# %%
early = " ".join(word for text in lowered[:40] for word in text)
held_out = " ".join(word for text in lowered[-5:] for word in text)[:3000]
weights = np.linspace(0, 1, 101)
figure, axes = plt.subplots(figsize=(8, 4.5), layout="constrained")
for size in (100, 300, 1000, 10_000):
    training = "abcdefghijklmnopqrstuvwxyz " + early[:size]
    models = fit_unigram(training), fit_bigram(training)
    own = [mixed_log_likelihood(training, weight, *models) for weight in weights]
    curve = np.array([mixed_log_likelihood(held_out, weight, *models) for weight in weights])
    print(
        f"{size:6} characters: best weight {weights[np.argmax(own)]:.2f} on the training text,",
        f"{weights[curve.argmax()]:.2f} on held-out text",
    )
    curve /= len(held_out)
    axes.plot(weights, curve, "-o", markevery=[curve.argmax()], label=f"{size:,} characters")
axes.set(xlabel="bigram weight", ylabel="log-likelihood per character", title="Held-out text")
axes.legend(title="fitted to")
plt.show()
