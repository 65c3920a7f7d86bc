"""Put the suggestions and their evidence into a few sentences, one to a line."""

from analytics.contract import Neighbour, Suggestion


def title_of(target: str) -> str:
    return target.replace("_", " ").capitalize()


def write_conclusion(
    suggestions: dict[str, Suggestion], similar: list[Neighbour], confirmed: dict[str, list[str]]
) -> str:
    if not similar:
        return "No past case is like this one, so no answer is recommended."
    sentences: list[str] = []
    for target, suggestion in suggestions.items():
        answer = (
            f"confirmed as {_listed(confirmed[target])}" if confirmed.get(target) else _answer(suggestion)
        )
        sentences.append(f"{title_of(target)}: {answer}.")
        if suggestion.serious:
            cases = ", ".join(each.id for each in suggestion.serious)
            sentences.append(f"Close cases that were {_listed(suggestion.serious[0].labels)}: {cases}.")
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
        is_likeliest = confidence and confidence >= max(stated for _, stated in suggestion.ranked)
        return f"undecided; the likeliest is “{label}”" if is_likeliest else "undecided"
    stated = dict(suggestion.ranked)
    labels = " and ".join(f"“{label}” ({_percent(stated[label])})" for label in suggestion.recommended)
    agreeing = sum(not set(each.labels).isdisjoint(suggestion.recommended) for each in suggestion.neighbours)
    return f"probably {labels}, as in {agreeing} of the {len(suggestion.neighbours)} nearest cases"


def _percent(confidence: float) -> str:
    return f"{min(confidence, 0.99):.0%}"


def _listed(labels: list[str]) -> str:
    return " and ".join(f"“{label}”" for label in labels)
