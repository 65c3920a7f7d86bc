"""Put the suggestions and their evidence into a few sentences, one to a line."""

from analytics.contract import Neighbour, Suggestion


def title_of(target: str) -> str:
    return target.replace("_", " ").capitalize()


def write_conclusion(
    suggestions: dict[str, Suggestion], similar: list[Neighbour], confirmed: dict[str, list[str]]
) -> str:
    if not similar:
        return "No past case is like this one, so no answer is recommended."
    sentences = [f"The closest past case is {similar[0].id} ({similar[0].similarity:.0%} similar)."]
    for target, suggestion in suggestions.items():
        answer = (
            f"confirmed as {_listed(confirmed[target])}" if confirmed.get(target) else _answer(suggestion)
        )
        sentences.append(f"{title_of(target)}: {answer}.")
        if effective := [label for label in suggestion.recommended if label in suggestion.effective]:
            sentences.append(f"In similar cases, {_listed(effective)} proved effective.")
        if suggestion.ineffective:
            sentences.append(
                f"Not recommended, as ineffective in similar cases: {_listed(suggestion.ineffective)}."
            )
    return "\n".join(sentences)


def _answer(suggestion: Suggestion) -> str:
    if not suggestion.neighbours:
        return "undecided, as too few similar cases have an answer"
    label, confidence = suggestion.ranked[0]
    if not suggestion.decided:
        return (
            f"undecided; the likeliest is “{label}” ({_percent(confidence)})" if confidence else "undecided"
        )
    stated = dict(suggestion.ranked)
    labels = " and ".join(f"“{label}” ({_percent(stated[label])})" for label in suggestion.recommended)
    agreeing = sum(not set(each.labels).isdisjoint(suggestion.recommended) for each in suggestion.neighbours)
    return f"probably {labels}, as in {agreeing} of the {len(suggestion.neighbours)} nearest cases"


def _percent(confidence: float) -> str:
    return f"{min(confidence, 0.99):.0%}"


def _listed(labels: list[str]) -> str:
    return " and ".join(f"“{label}”" for label in labels)
