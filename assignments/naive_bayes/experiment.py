# %%
# %% [markdown]
# ## Experiment
#
# ### Two models of ten attributes
#
# Draw 500 examples of each class, fit both models, and ask each for the probability of $x$.
# Then repeat that 200 times, to see how much the estimates vary.
# %%
import random
from collections import Counter

import matplotlib.pyplot as plt
from naive_bayes import (
    MultinomialNaiveBayes,
    accuracy,
    confusion_matrix,
    cross_validate,
    estimate_independent,
    estimate_joint,
    estimate_log_likelihoods,
    extreme_words,
    independent_likelihood,
    independent_posterior,
    precision_recall_f1,
    probability_never_seen,
    read_passages,
    tokenize,
)

rng = random.Random(0)
x = [1, 1, 0, 0, 1, 1, 0, 1, 1, 1]
p_ones = {"positive": 0.8, "negative": 0.6}
estimates = {name: {"independent": [], "joint": []} for name in p_ones}
for name, p_one in p_ones.items():
    for _ in range(200):
        samples = [[int(rng.random() < p_one) for _ in x] for _ in range(500)]
        fitted = list(estimate_independent(samples))
        estimates[name]["independent"].append(independent_likelihood(x, fitted))
        estimates[name]["joint"].append(estimate_joint(samples).get(tuple(x), 0.0))
    truth, joint = independent_likelihood(x, p_one), estimates[name]["joint"]
    print(f"{name}: P(x) = {truth:.5f}")
    for model_name, values in estimates[name].items():
        print(f"  {model_name:12} first estimates:", *(f"{value:.5f}" for value in values[:5]))
    print(f"  x never seen in {joint.count(0) / len(joint):.1%} of the samples;", end=" ")
    print(f"in theory {probability_never_seen(truth, 500):.1%}")

pairs = list(zip(estimates["positive"]["joint"], estimates["negative"]["joint"], strict=True))
print(f"Both joint estimates are 0 in {pairs.count((0, 0)) / len(pairs):.1%} of the trials.")
print(f"The true P(positive | x) is {independent_posterior(x, 0.8, 0.6):.4f}.")

# %%
figure, panels = plt.subplots(1, 2, figsize=(10, 3.5), sharey=True, layout="constrained")
edges = [(i - 0.5) * 0.0002 for i in range(53)]
for axes, (name, p_one) in zip(panels, p_ones.items(), strict=True):
    for model_name, values in estimates[name].items():
        axes.hist(values, bins=edges, alpha=0.7, label=model_name)
    axes.axvline(independent_likelihood(x, p_one), color="black", linestyle=":", label="truth")
    axes.set(title=f"The {name} class", xlabel="estimate of P(x)")
panels[0].set_ylabel("trials")
panels[0].legend()
plt.show()

# %% [markdown]
# ### Which party, and which president?
#
# For each task: ten-fold accuracy, each class's measures, and each class's extreme words. A
# *telling* word is one whose likelihood in the class most exceeds its best in any other class.

# %%
passages = read_passages()
busiest = {name for name, _ in Counter(row["president"] for row in passages).most_common(7)}
tasks = {"party": passages, "president": [row for row in passages if row["president"] in busiest]}
task_documents = {task: [tokenize(row["text"]) for row in rows] for task, rows in tasks.items()}
matrices, accuracies = {}, {}
for task, rows in tasks.items():
    documents, labels = task_documents[task], [row[task] for row in rows]
    classes = sorted(set(labels))
    predictions = list(cross_validate(documents, labels))
    accuracies[task] = accuracy(labels, predictions)
    matrices[task] = classes, confusion_matrix(labels, predictions, classes)
    baseline = max(Counter(labels).values()) / len(labels)
    print(f"\n{task}: {len(rows)} passages, accuracy {accuracies[task]:.3f}", end=" ")
    print(f"(always guessing the commonest class: {baseline:.3f})")
    tables = estimate_log_likelihoods(documents, labels)
    for label in classes:
        precision, recall, f1 = precision_recall_f1(labels, predictions, label)
        rivals = [tables[other] for other in classes if other != label]
        lead = {word: p - max(rival[word] for rival in rivals) for word, p in tables[label].items()}
        likeliest, least_likely = extreme_words(tables[label])
        print(f"{label}: precision {precision:.2f}, recall {recall:.2f}, F1 {f1:.2f}")
        print("  likeliest:   ", *likeliest)
        print("  least likely:", *least_likely)
        print("  telling:     ", *extreme_words(lead)[0])

# %% [markdown]
# ### Holding out whole speeches, and whole presidents
#
# Neighbouring passages come from the same speech, and `cross_validate` deals them into different
# folds. Here whole speeches are dealt instead. Last, each president is a fold of his own, so that
# his party is predicted from the other presidents' words alone.


# %%
def held_out_accuracy(task, fold_of):
    """The task's accuracy when passage i is in the fold `fold_of[i]`."""
    documents, labels = task_documents[task], [row[task] for row in tasks[task]]
    models = {}
    for fold in set(fold_of):
        kept = [i for i in range(len(documents)) if fold_of[i] != fold]
        models[fold] = MultinomialNaiveBayes()
        models[fold].fit([documents[i] for i in kept], [labels[i] for i in kept])
    predictions = [models[fold_of[i]].predict(words) for i, words in enumerate(documents)]
    return accuracy(labels, predictions)


by_speech = {}
for task, rows in tasks.items():
    speeches = sorted({row["speech"] for row in rows})
    by_speech[task] = held_out_accuracy(task, [speeches.index(row["speech"]) % 10 for row in rows])
    print(f"{task}: {accuracies[task]:.3f} by passage, {by_speech[task]:.3f} by speech")
by_president = held_out_accuracy("party", [row["president"] for row in passages])
print(f"party: {by_president:.3f} by president")

# %%
figure, panels = plt.subplots(1, 3, figsize=(14, 5), width_ratios=[2, 4, 2], layout="constrained")
for axes, (task, (classes, matrix)) in zip(panels[:2], matrices.items(), strict=True):
    axes.imshow(matrix, cmap="Blues", vmin=0)
    darkest = max(map(max, matrix))
    for i, counts in enumerate(matrix):
        for j, count in enumerate(counts):
            colour = "white" if count > darkest / 2 else "black"
            axes.text(j, i, int(count), ha="center", va="center", color=colour)
    axes.set_xticks(range(len(classes)), classes, rotation=45, ha="right")
    axes.set_yticks(range(len(classes)), classes)
    axes.set(title=f"Confusion: {task}", xlabel="predicted", ylabel="true")
for shift, name, scores in ((-0.2, "by passage", accuracies), (0.2, "by speech", by_speech)):
    bars = panels[2].bar([shift, 1 + shift], list(scores.values()), width=0.4, label=name)
    panels[2].bar_label(bars, fmt="%.2f")
panels[2].set_xticks([0, 1], list(tasks))
panels[2].set(title="Accuracy, by how folds are dealt", ylim=(0, 1.05))
panels[2].legend()
plt.show()
