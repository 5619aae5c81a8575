"""The job of `lineal fit` and `lineal predict`, as one would write it with pandas and scikit-learn.

tables_peer.py fit TABLE MODEL TARGET ID [DATE ...]
tables_peer.py predict TABLE MODEL OUT
"""

import json
import pickle
import sys
from pathlib import Path

import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler


def read(path, dates):
    table = pd.read_csv(path, na_values=[" "], parse_dates=dates)
    for name in dates:
        table[f"{name} month"] = table[name].dt.month.astype("category")
        table[f"{name} weekday"] = table[name].dt.weekday.astype("category")
        table[name] = (table[name] - pd.Timestamp(0)).dt.days
    return table


def fit(path, model_path, target, identifier, *dates):
    X = read(path, list(dates)).drop(columns=identifier)
    y = X.pop(target)
    numbers = list(X.select_dtypes("number"))
    encoder = make_column_transformer(
        (
            make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler()),
            numbers,
        ),
        (OneHotEncoder(handle_unknown="ignore"), [name for name in X if name not in numbers]),
    )
    X_train, X_test, y_train, y_test = train_test_split(
        X, y, test_size=0.2, stratify=y, random_state=0
    )
    search = LogisticRegressionCV(
        cv=5, scoring="neg_log_loss", l1_ratios=[0], use_legacy_attributes=False
    )
    search.fit(encoder.fit_transform(X_train), y_train)
    auc = roc_auc_score(y_test, search.predict_proba(encoder.transform(X_test))[:, 1])
    model = LogisticRegression(C=search.C_).fit(encoder.transform(X), y)
    Path(model_path).write_bytes(pickle.dumps((list(dates), encoder, model)))
    print(json.dumps({"test": {"roc_auc": auc}}))


def predict(path, model_path, out):
    dates, encoder, model = pickle.loads(Path(model_path).read_bytes())
    probabilities = model.predict_proba(encoder.transform(read(path, dates)))
    result = pd.DataFrame(probabilities, columns=model.classes_).add_prefix("probability_")
    result.insert(0, "prediction", model.classes_[probabilities.argmax(axis=1)])
    result.to_csv(out, index=False)


if __name__ == "__main__":
    {"fit": fit, "predict": predict}[sys.argv[1]](*sys.argv[2:])
