import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

from analytics.knn.index import ViewIndex
from analytics.knn.views import View
from harness.advisor_cases import generate_cases

CASES = generate_cases(40)


def test_word_cosines_are_those_of_scikit_learns_tf_idf(monkeypatch):
    monkeypatch.setattr("analytics.knn.index._SMOOTHING", 1)
    index = ViewIndex.build(View("words", ["description"]), CASES)
    vectors = TfidfVectorizer(binary=True, ngram_range=(1, 2)).fit_transform(c["description"] for c in CASES)
    expected = (vectors @ vectors.T).toarray()
    assert index.cosines(index.encode(CASES)[0]) == pytest.approx(expected, abs=1e-5)
    assert index.spread(np.eye(40, dtype=np.float32)) == pytest.approx(expected, abs=1e-5)
    some = index.only(np.array([3, 9]))
    assert some.cosines(some.vectors()) == pytest.approx(expected[np.ix_([3, 9], [3, 9])], abs=1e-5)


def test_words_never_seen_make_a_case_less_similar():
    index = ViewIndex.build(View("fragments", ["title"]), CASES)
    vectors, _ = index.encode([CASES[0], {"title": CASES[0]["title"] + " совершенно другие слова"}])
    same, diluted = index.cosines(vectors)[:, 0]
    assert same == pytest.approx(1, abs=1e-5)
    assert 0.3 < diluted < 0.8
