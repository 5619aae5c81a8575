"""A problem and its optimum on disk, in files that any version of NumPy reads."""

import json
from dataclasses import fields

import numpy as np
from scipy import sparse

from .problem import Problem


def has_problem(folder):
    return (folder / "problem.npz").exists()


def save_problem(folder, problem):
    folder.mkdir(parents=True, exist_ok=True)
    if sparse.issparse(problem.X):
        sparse.save_npz(folder / "X.npz", problem.X, compressed=False)
    else:
        np.save(folder / "X.npy", problem.X)
    rest = {field.name: getattr(problem, field.name) for field in fields(problem)[1:]}
    np.savez(folder / "problem.npz", **rest)  # last, as it marks the folder complete


def load_problem(folder):
    dense = folder / "X.npy"
    X = np.load(dense) if dense.exists() else sparse.load_npz(folder / "X.npz")
    with np.load(folder / "problem.npz") as rest:
        return Problem(X, **{name: a if a.ndim else a.item() for name, a in rest.items()})


def read_json(path):
    return json.loads(path.read_text()) if path.exists() else {}


def write_json(path, content):
    path.write_text(json.dumps(content, indent=1) + "\n")
