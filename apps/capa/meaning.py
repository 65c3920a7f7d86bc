"""How close in meaning a text is to the reports, by the site's sentence encoder."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from analytics.contract.encoder import text_key
from apps.capa.models import Nonconformance, SentenceEncoder
from apps.capa.services.encoders import as_vector, loaded_encoder, mean_cosine, report_text

RECENT = 5000
"""So many of the latest reports are searched by meaning. Older ones are found by their words."""
_TRUSTED_FROM = 50


@dataclass(frozen=True)
class Recent:
    """The latest reports' vectors, as a web process keeps them between requests."""

    encoder_id: int = 0
    last_id: int = 0
    vectors: dict[int, tuple[str, np.ndarray]] = field(default_factory=dict)
    """Each text's key and vector, by its case's id."""

    @cached_property
    def ids(self) -> np.ndarray:
        return np.array(list(self.vectors), int)

    @cached_property
    def matrix(self) -> np.ndarray:
        return np.array([vector for _key, vector in self.vectors.values()], np.float32)

    @cached_property
    def usual(self) -> float:
        return mean_cosine(self.matrix)

    def updated(self, encoder: SentenceEncoder) -> "Recent":
        start = self if self.encoder_id == encoder.pk else Recent(encoder.pk)
        oldest = int(start.ids[0]) if len(start.vectors) == RECENT else 0
        newer = encoder.vectors.filter(pk__gt=start.last_id, case_id__gt=oldest).order_by("-case_id")[:RECENT]
        if not (rows := list(newer.values_list("pk", "case_id", "text_key", "vector"))):
            return start
        vectors = start.vectors | {case_id: (key, as_vector(vector)) for _pk, case_id, key, vector in rows}
        kept = {case_id: vectors[case_id] for case_id in sorted(vectors)[-RECENT:]}
        return Recent(encoder.pk, max(row[0] for row in rows), kept)


_recent = Recent()


class Meaning:
    """One text's meaning. `case_id` names the case whose report it is, which spares encoding it again."""

    def __init__(self, encoder: SentenceEncoder, text: str, case_id: int = 0) -> None:
        global _recent
        self.encoder = encoder
        self.recent = _recent = _recent.updated(encoder)
        [self.vector] = self._vectors({case_id: text})
        # What two reports of this site share anyway counts for nothing. A young site goes by the encoder's own level.
        trust = len(self.recent.vectors) / (len(self.recent.vectors) + _TRUSTED_FROM)
        self.unrelated = min(
            max(encoder.unrelated, trust * self.recent.usual + (1 - trust) * encoder.unrelated), 0.95
        )

    def nearest(self, least: float, most: int) -> list[int]:
        """Return the ids of the recent cases that are at least that alike, the closest first."""
        if not self.recent.vectors:
            return []
        alike = self._scaled(self.recent.matrix @ self.vector)
        order = np.argsort(-alike, kind="stable")[:most]
        return list(self.recent.ids[order[alike[order] >= least]].tolist())

    def likeness(self, cases: Sequence[Nonconformance]) -> list[float]:
        """Return 0 for a report as far away as unrelated ones are, and 1 for one that says the same."""
        texts = {case.pk: report_text(case.title, case.description) for case in cases}
        return list(self._scaled(self._vectors(texts) @ self.vector).tolist()) if cases else []

    def ranked(self, labels: list[str]) -> list[str]:
        """Return the labels, the closest in meaning first."""
        cosines = loaded_encoder(self.encoder.file_id).encode(labels) @ self.vector
        return [labels[place] for place in np.argsort(-cosines, kind="stable")]

    def _scaled(self, cosines: np.ndarray) -> np.ndarray:
        return ((cosines - self.unrelated) / (1 - self.unrelated)).clip(0, 1)

    def _vectors(self, texts: dict[int, str]) -> np.ndarray:
        known = dict(self.recent.vectors[pk] for pk in texts if pk in self.recent.vectors)
        if older := [pk for pk in texts if pk and pk not in self.recent.vectors]:
            stored = self.encoder.vectors.filter(case_id__in=older).values_list("text_key", "vector")
            known |= {key: as_vector(vector) for key, vector in stored}
        return np.array(
            [
                known[key]
                if (key := text_key(text)) in known
                else loaded_encoder(self.encoder.file_id).run(text)
                for text in texts.values()
            ],
            np.float32,
        )
