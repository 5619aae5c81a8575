"""From a table to a tuned, scored model, as plain records. Start at `fit`.

design     a table         ->  `Examples` to train on, their folds, and held-out rows
families   the options     ->  an estimator, which `training` tunes and fits
labelled   held-out rows   ->  `scores`
model      a `new_table`   ->  predictions or scores
diagnosis  a finished run  ->  what a report shows: `effects`, `errors` and `importance`
compare    a design        ->  every family's scores, beside `neighbours`
streamed   a design, a new table and labelled rows that are never in memory whole
"""
