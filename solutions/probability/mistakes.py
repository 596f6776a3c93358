import math
from collections import Counter

import numpy as np
import probability
from probability import happens

from fairmark import mistake

INTEGER_ARRAY = "An array of integers drops fractions. Make yours with np.zeros, not np.zeros_like."


@mistake(
    "event_probability",
    hint="That is P(event and given). Divide by the number of outcomes in which `given` happens.",
)
def joint_for_conditional(event, outcomes, given=None):
    possible = [outcome for outcome in outcomes if given is None or happens(given, outcome)]
    if not possible:
        raise ValueError
    return sum(happens(event, outcome) for outcome in possible) / len(outcomes)


@mistake(
    "event_probability",
    hint="An empty set is false in Python, but it is still a condition. Test `given is None`.",
)
def empty_condition_ignored(event, outcomes, given=None):
    return probability.event_probability(event, outcomes, given or None)


@mistake("event_probability", hint="A set drops repeats, but an outcome listed twice counts twice.")
def repeats_dropped(event, outcomes, given=None):
    return probability.event_probability(event, list(set(outcomes)), given)


@mistake(
    "union_probability",
    hint="Adding the probabilities counts an outcome once for each event that it is in.",
)
def overlap_counted_twice(events, outcomes):
    return sum(probability.event_probability(event, outcomes) for event in events)


@mistake(
    "union_probability",
    hint="Multiplying probabilities assumes independent events. Count the outcomes instead.",
)
def events_taken_as_independent(events, outcomes):
    return 1 - math.prod(1 - probability.event_probability(event, outcomes) for event in events)


@mistake(
    "bayes_evidence",
    hint="False positives come only from those without the condition: weigh them by 1 − prior.",
)
def false_positives_unweighted(prior, true_positive_rate, false_positive_rate):
    return prior * true_positive_rate + false_positive_rate


@mistake(
    "bayes_posterior",
    hint="That is P(condition and positive). Divide it by the evidence, P(positive).",
)
def not_divided_by_evidence(prior, true_positive_rate, false_positive_rate):
    if probability.bayes_evidence(prior, true_positive_rate, false_positive_rate) == 0:
        raise ValueError
    return prior * true_positive_rate


@mistake("bayes_posterior", hint="When the evidence is 0, raise ValueError before you divide.")
def divides_by_zero(prior, true_positive_rate, false_positive_rate):
    evidence = probability.bayes_evidence(prior, true_positive_rate, false_positive_rate)
    return prior * true_positive_rate / evidence


@mistake(
    "estimate_joint",
    hint="Divide by the number of observations, not by the number of different rows.",
)
def divides_by_distinct_rows(observations):
    counts = Counter(observations)
    return {row: count / len(counts) for row, count in counts.items()}


@mistake(
    "marginal",
    hint="Several rows shorten to the same one. Add their probabilities; don't keep only the last.",
)
def overwrites(joint, variables):
    return {tuple(row[variable] for variable in variables): p for row, p in joint.items()}


@mistake("marginal", hint="Put the values in the order of `variables`, not that of the table.")
def table_order(joint, variables):
    return probability.marginal(joint, sorted(variables))


@mistake("conditional", hint="The rows that stay must sum to 1: divide them by their total.")
def not_normalised(joint, given):
    return {row: joint[row] for row in probability.conditional(joint, given)}


@mistake("conditional", hint="If no row agrees, raise ValueError; an empty table is no answer.")
def returns_an_empty_table(joint, given):
    try:
        return probability.conditional(joint, given)
    except ValueError:
        return {}


@mistake("chain_rule", hint="P(row, value) is P(value | row) times P(row). One factor is missing.")
def conditional_for_joint(joint, next_given):
    return {(*row, value): q for row in joint for value, q in next_given[row].items()}


@mistake("chain_rule", hint="A row is one flat tuple: `row + (value,)`, not `(row, value)`.")
def nested_rows(joint, next_given):
    return {(row, value): p * q for row, p in joint.items() for value, q in next_given[row].items()}


@mistake("independent", hint="Position 0 is false in Python. Test `given is None`.")
def position_zero_ignored(joint, first, second, given=None, tolerance=1e-9):
    return probability.independent(joint, first, second, given or None, tolerance)


@mistake("independent", hint="Floats are rounded, so compare them within `tolerance`, not by ==.")
def exact_comparison(joint, first, second, given=None, tolerance=1e-9):
    return probability.independent(joint, first, second, given, 0)


@mistake("independent", hint="Pass `tolerance` on when you test each conditional table.")
def tolerance_not_passed_on(joint, first, second, given=None, tolerance=1e-9):
    if given is not None:
        return probability.independent(joint, first, second, given)
    return probability.independent(joint, first, second, tolerance=tolerance)


@mistake(
    "expectation",
    hint="E[f(X)] is not f(E[X]). Apply the function to each value, and then take the mean.",
)
def function_of_the_mean(distribution, function):
    return function(sum(p * value for value, p in distribution.items()))


@mistake("variance", hint="That is the standard deviation. The variance takes no square root.")
def standard_deviation(distribution):
    return math.sqrt(probability.variance(distribution))


@mistake("variance", hint="The values are not equally likely: weigh each by its probability.")
def unweighted_variance(distribution):
    return np.var(list(distribution))


@mistake("RunningMoments", hint="The sample variance divides by n − 1, not by n.")
class DividesByN(probability.RunningMoments):
    def variance(self):
        if len(self._values) < 2:
            raise ValueError
        return np.var(self._values)


@mistake(
    "RunningMoments",
    hint="Subtracting two huge sums loses the digits that matter. Subtract the mean, then square.",
)
class SumOfSquares(probability.RunningMoments):
    def variance(self):
        n = len(self._values)
        if n < 2:
            raise ValueError
        return (sum(value**2 for value in self._values) - n * self.mean() ** 2) / (n - 1)


@mistake(
    "histogram_density",
    hint="Those are the bins' probabilities. Divide each by its bin's width to get a density.",
)
def shares_for_heights(samples, edges):
    return np.histogram(samples, edges)[0] / len(samples)


@mistake("histogram_density", hint="The last bin also holds the samples on its right edge.")
def last_edge_lost(samples, edges):
    counts, _ = np.histogram(samples[samples < edges[-1]], edges)
    return counts / (len(samples) * np.diff(edges))


@mistake("histogram_density", hint=INTEGER_ARRAY)
def heights_stored_as_integers(samples, edges):
    return probability.histogram_density(samples, edges).astype(edges.dtype)


@mistake("gaussian_density", hint="`variance` is already σ². Don't square it again.")
def variance_taken_as_deviation(x, mean, variance):
    return probability.gaussian_density(x, mean, variance**2)


@mistake("fit_gaussian", hint="The likeliest Gaussian's variance divides by n, not by n − 1.")
def fit_divides_by_one_less(samples):
    return np.mean(samples), np.var(samples, ddof=1)


@mistake("fit_gaussian", hint="Return the variance, not the standard deviation.")
def fit_returns_deviation(samples):
    return np.mean(samples), np.std(samples)


@mistake(
    "kernel_density",
    hint="The bandwidth is a standard deviation, but `gaussian_density` takes a variance.",
)
def bandwidth_taken_as_variance(points, samples, bandwidth):
    return probability.kernel_density(points, samples, math.sqrt(bandwidth))


@mistake("kernel_density", hint=INTEGER_ARRAY)
def densities_stored_as_integers(points, samples, bandwidth):
    return probability.kernel_density(points, samples, bandwidth).astype(points.dtype)


@mistake("kernel_density", hint="Each kernel has area 1, so take their mean, not their sum.")
def kernels_summed(points, samples, bandwidth):
    return len(samples) * probability.kernel_density(points, samples, bandwidth)


@mistake("interval_probability", hint="Measure each strip at its middle, not at its left edge.")
def left_edges(density, low, high, steps=100):
    width = (high - low) / steps
    return width * np.sum(density(low + width * np.arange(steps)))


@mistake("interval_probability", hint="A strip's area is its height times its width.")
def heights_summed(density, low, high, steps=100):
    width = (high - low) / steps
    return np.sum(density(low + width * (np.arange(steps) + 0.5)))


@mistake("entropy", hint="The unit is bits, so the logarithm has base 2.")
def natural_logarithm(probabilities):
    return -sum(p * math.log(p) for p in probabilities if p > 0)


@mistake("entropy", hint="0 has no logarithm. Skip the probabilities that are 0.")
def logarithm_of_zero(probabilities):
    return -sum(p * math.log2(p) for p in probabilities)


@mistake(
    "expected_code_length",
    hint="Common symbols are sent more often: weigh each length by its probability.",
)
def unweighted_lengths(probabilities, codewords):
    return sum(map(len, codewords)) / len(codewords)
