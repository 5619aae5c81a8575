"""From a file as people save it to a matrix.

files      a file or frame  ->  named columns of cells
values     cells            ->  numbers, dates and labels
columns    a whole table    ->  a `Schema`, which parses any chunk of its rows
features   training rows    ->  a `Recipe`, which turns any parsed chunk into a matrix
"""
