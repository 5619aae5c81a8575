"""The encoders whose features are sparse by nature: prose, and the matrix of a LIBSVM file."""

from typing import Any, Self

import numpy as np
import polars as pl
from msgspec import Struct
from scipy import sparse

from lineal.tables.features.assembly import Block
from lineal.tables.features.encoders import Feature
from lineal.tables.surprises import Surprises
from lineal.tables.values.cells import sample_of

_MOST_TERMS = 200_000
_MOST_DOCUMENTS = 100_000


class Prose(Struct, frozen=True, tag="text"):
    """tf-idf of the words and word pairs that stand in at least two training rows."""

    column: str
    terms: tuple[str, ...]
    idf: tuple[float, ...]

    @classmethod
    def learn(cls, values: pl.Series) -> Self:
        vectorizer = _vectorizer(min_df=2, max_features=_MOST_TERMS)
        try:
            vectorizer.fit(sample_of(values, _MOST_DOCUMENTS).str.normalize("NFKC"))
        except ValueError:  # no word repeats
            return cls(values.name, (), ())
        terms = vectorizer.get_feature_names_out().tolist()
        return cls(values.name, tuple(terms), tuple(vectorizer.idf_.tolist()))

    def features(self) -> list[Feature]:
        return [Feature(f"{self.column}[{term}]", self.column) for term in self.terms]

    def encode(self, values: pl.Series, surprises: Surprises) -> list[Block]:
        if not self.terms:
            return []
        vectorizer = _vectorizer(vocabulary=self.terms)
        vectorizer.idf_ = np.array(self.idf)
        return [vectorizer.transform(values.fill_null("").str.normalize("NFKC"))]


def _vectorizer(**settings: Any) -> Any:
    from sklearn.feature_extraction.text import TfidfVectorizer  # most tables have no prose

    # One syllable is often a whole Korean word, so single characters count.
    return TfidfVectorizer(token_pattern=r"\w+", ngram_range=(1, 2), sublinear_tf=True, **settings)


class Indexed(Struct, frozen=True):
    """The indices of a LIBSVM file that the training rows use, of all those up to `last`.

    Only those in `scaled`, whose values pass 1 in size, are standardised: the rest are dummies,
    tf-idf or scaled already.
    """

    last: int
    used: tuple[int, ...]
    scaled: tuple[int, ...]

    @classmethod
    def learn(cls, matrix: sparse.csr_array) -> Self:
        used, scaled = (
            tuple(np.flatnonzero(np.bincount(indices)).tolist())
            for indices in (matrix.indices, matrix.indices[np.abs(matrix.data) > 1])
        )
        return cls(matrix.shape[1] - 1, used, scaled)

    @property
    def column(self) -> str:
        return f"indices up to {self.last}"

    def features(self) -> list[Feature]:
        scaled = set(self.scaled)
        return [Feature(str(index), str(index), index in scaled) for index in self.used]

    def encode(self, matrix: sparse.csr_array, surprises: Surprises) -> sparse.csr_array:
        surprises.add("wide", pl.Series(self.column, matrix.indices[matrix.indices > self.last]))
        shape = (matrix.shape[0], max(matrix.shape[1], self.last + 1))
        padded = sparse.csr_array((matrix.data, matrix.indices, matrix.indptr), shape=shape)
        return padded[:, np.array(self.used)]
