"""LIBSVM files: a label, then `index:value` pairs."""

import io
import re

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.datasets import load_svmlight_file

from lineal.tables import limits
from lineal.tables.table import Table


def read_libsvm(data: bytes) -> Table:
    """The labels, if there are any, and a matrix whose column `j` is the file's index `j`.

    Keeping the file's own indices means never guessing whether they count from 0 or from 1.
    """
    labelled = not re.match(rb"\s*\d+:", data)
    if not labelled:
        data = re.sub(rb"(?m)^(?=.|\n)", b"0 ", data)
    try:
        matrix, _ = load_svmlight_file(io.BytesIO(data), zero_based=True)
    except (ValueError, OverflowError) as error:
        raise ValueError(f"This looks like a LIBSVM file, but is damaged: {error}") from None
    limits.FEATURES.check(matrix.shape[1])
    if not np.isfinite(matrix.data).all():
        raise ValueError("The LIBSVM file holds a value that is NaN or infinite.")
    labels = pl.Series("label", re.findall(rb"(?m)^[ \t]*([^\s#]+)", data)).cast(pl.String)
    return Table(labels.to_frame() if labelled else pl.DataFrame(), matrix=sparse.csr_array(matrix))
