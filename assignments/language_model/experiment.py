# %% [markdown]
# ## Experiment
#
# Fit both models to the counts in `data/`, and look at what they have learned.

# %%
import matplotlib.pyplot as plt
from language_model import (
    compute_bigram_probabilities,
    compute_mixed_likelihood,
    compute_sentence_log_likelihood,
    compute_unigram_probabilities,
    load_data,
    most_likely_successors,
    plot_and_get_optimal_lambda,
    words_starting_with,
)

bigram_counts, unigram_counts = load_data("data/bigram.txt", "data/unigram.txt", "data/vocab.txt")
pairs_seen = sum(len(row) for row in bigram_counts.values())
print(f"{sum(unigram_counts.values()):,} tokens of {len(unigram_counts)} kinds")
print(f"{pairs_seen:,} of the {len(unigram_counts) ** 2:,} pairs were seen")

unigrams = compute_unigram_probabilities(unigram_counts)
bigrams = compute_bigram_probabilities(bigram_counts)

# %% [markdown]
# The words that start with M, and the ten likeliest words after THE:

# %%
for word, probability in words_starting_with("M", unigrams):
    print(f"P({word})".ljust(24), f"{probability:.6f}")
print()
for word, probability in most_likely_successors("THE", bigrams):
    print(f"P({word} | THE)".ljust(24), f"{probability:.6f}")

# %% [markdown]
# Three sentences under each model. A log-likelihood nearer to 0 means a likelier sentence.

# %%
sentences = [
    "THE STOCK MARKET FELL BY ONE HUNDRED POINTS LAST WEEK",
    "THE SIXTEEN OFFICIALS SOLD FIRE INSURANCE",
    "THE FEDERAL OFFICIALS SOLD HEALTH INSURANCE",
]
for number, sentence in enumerate(sentences, start=1):
    unigram_score, bigram_score = compute_sentence_log_likelihood(sentence, unigrams, bigrams)
    print(f"{number}. {sentence}")
    print(f"   unigram model {unigram_score:.2f}, bigram model {bigram_score:.2f}")
    previous = "<s>"
    for word in sentence.split():
        token = word if word in unigrams else "<UNK>"
        if token != word:
            print(f"   not in the vocabulary: {word} is read as {token}")
        if token not in bigrams.get(previous, {}):
            print(f"   never seen: {previous} {token}")
        previous = token

# %% [markdown]
# The mixture's log-likelihood against $\lambda$. The dot is the best $\lambda$ that your search
# found. A curve that falls to $-\infty$ at $\lambda = 0$ is drawn from 0.01.

# %%
best_weights = [plot_and_get_optimal_lambda(sentence, unigrams, bigrams) for sentence in sentences]
weights = [step / 100 for step in range(101)]
figure, panels = plt.subplots(1, 3, figsize=(11, 3.4), layout="constrained")
for index, panel in enumerate(panels):
    sentence, best = sentences[index], best_weights[index]
    peak = compute_mixed_likelihood(sentence, best, unigrams, bigrams)
    print(f"Sentence {index + 1}: the best λ is {best:.2f}, with log-likelihood {peak:.2f}")
    panel.plot(weights, [compute_mixed_likelihood(sentence, w, unigrams, bigrams) for w in weights])
    panel.plot(best, peak, "o")
    panel.set(title=f"Sentence {index + 1}: best λ = {best:.2f}", xlabel="λ (weight of unigrams)")
panels[0].set_ylabel("log-likelihood")
plt.show()
