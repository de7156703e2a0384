"""DataFrames, sparse matrices and arrays as hashed rows: the rows that their dicts would give."""

import functools
import math
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from .compiling import kernel
from .encoding import encode_records, feature_indices
from .hashing import hash_numbers, put
from .labels import teacher_id
from .rows import MAX_FEATURES, Array, Rows

_WIDEST_CACHED = 1 << 22


def encode_table(X: Any) -> Rows:
    """Return the rows of a DataFrame, a scipy sparse matrix or a 2-d array."""
    if sparse.issparse(X):
        rows = _from_sparse(X.tocsr())
    elif hasattr(X, "columns"):
        rows = _from_frame(X)
    else:
        rows = _from_dense(_as_matrix(X), None, nan_is_absent=False)
    if len(rows.indices) > MAX_FEATURES and np.diff(rows.indptr).max() > MAX_FEATURES:
        raise ValueError(f"A row may have at most {MAX_FEATURES:,} features.")
    return rows


def teacher_ids(teacher: Any, count: int) -> list[str]:
    """Return an id for each of `count` rows, given a column of ids or a single one."""
    if isinstance(teacher, str) or not hasattr(teacher, "__len__"):
        return [teacher_id(teacher)] * count
    if len(teacher) != count:
        raise ValueError(f"There are {count} rows, but {len(teacher)} teachers.")
    if hasattr(teacher, "isna"):
        teacher = teacher.to_numpy(object, na_value=None)
    given = teacher.tolist() if isinstance(teacher, np.ndarray) else list(teacher)
    try:
        ids = {value: teacher_id(value) for value in set(given)}
    except TypeError as error:
        raise ValueError("A teacher's id must be a string or an integer.") from error
    return list(map(ids.__getitem__, given))


def _as_matrix(X: Any) -> Array:
    matrix = np.asarray(X)
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise ValueError(
            "X must be a DataFrame, a sparse matrix or a 2-d array of numbers, "
            f"not {matrix.ndim}-d {matrix.dtype}."
        )
    return matrix


def _from_frame(X: Any) -> Rows:
    if not nw.dependencies.is_pandas_like_dataframe(X):
        frame = nw.from_native(X, eager_only=True)
        return _from_cells(frame.columns, frame.rows())
    names = X.columns.tolist()
    kinds = set(X.dtypes.to_numpy()) if names else set()
    if kinds and all(hasattr(kind, "fill_value") and kind.fill_value == 0 for kind in kinds):
        return _from_sparse(X.sparse.to_coo().tocsr(), _named(tuple(names)))
    if all(kind.kind in "biuf" for kind in kinds):
        plain = all(isinstance(kind, np.dtype) for kind in kinds)
        matrix = X.to_numpy(np.float64) if plain else X.to_numpy(np.float64, na_value=np.nan)
        return _from_dense(matrix, _named(tuple(names)), nan_is_absent=True)
    return _from_cells(names, X.astype(object).where(X.notna(), None).to_numpy().tolist())


def _from_cells(names: list[Any], cells: Any) -> Rows:
    dicts = [{k: v for k, v in zip(names, row, strict=True) if v == v} for row in cells]
    rows, faults = encode_records(dicts)
    for row, fault in faults.items():
        raise ValueError(f"Row {row}: {fault}")
    return rows


@functools.lru_cache(maxsize=8)
def _named(names: tuple[Any, ...]) -> Array:
    return feature_indices(names)


@functools.lru_cache(maxsize=2)
def _numbered(width: int) -> Array:
    return _hashed(np.arange(width))


def _hashed(numbers: Array) -> Array:
    out = np.empty(len(numbers), np.int32)
    hash_numbers(numbers.astype(np.int64), out)
    return out


def _from_dense(matrix: Array, columns: Array | None, *, nan_is_absent: bool) -> Rows:
    columns = _numbered(matrix.shape[1]) if columns is None else columns
    rows = _blank(len(matrix), matrix.size)
    bad_row = _pack_dense(matrix.astype(np.float64, copy=False), columns, nan_is_absent, *rows)
    return _trimmed(rows, bad_row)


def _from_sparse(matrix: Any, columns: Array | None = None) -> Rows:
    indices = matrix.indices
    if matrix.ndim != 2:
        raise ValueError(f"X must have two dimensions, not the shape {matrix.shape}.")
    if columns is None and matrix.shape[1] > _WIDEST_CACHED:
        columns, indices = _hashed(indices), np.arange(len(indices))
    columns = _numbered(matrix.shape[1]) if columns is None else columns
    rows = _blank(matrix.shape[0], matrix.nnz)
    data = matrix.data.astype(np.float64, copy=False)
    return _trimmed(rows, _pack_sparse(matrix.indptr, indices, data, columns, *rows))


def _blank(count: int, size: int) -> Rows:
    return Rows(np.zeros(count + 1, np.int64), np.empty(size, np.int32), np.empty(size, np.float32))


def _trimmed(rows: Rows, bad_row: int) -> Rows:
    if bad_row >= 0:
        raise ValueError(f"Row {bad_row} holds NaN or infinity. Give finite numbers.")
    return Rows(rows.indptr, rows.indices[: rows.indptr[-1]], rows.values[: rows.indptr[-1]])


@kernel
def _pack_dense(
    matrix: Array, columns: Array, nan_is_absent: bool, indptr: Array, indices: Array, values: Array
) -> int:
    """Fill the CSR arrays. Return the first row that is not finite, or -1."""
    end = 0
    for row in range(matrix.shape[0]):
        for column in range(matrix.shape[1]):
            value = matrix[row, column]
            if math.isfinite(value):
                end = put(columns[column], value, indices, values, end)
            elif math.isinf(value) or not nan_is_absent:
                return row
        indptr[row + 1] = end
    return -1


@kernel
def _pack_sparse(
    starts: Array,
    numbers: Array,
    data: Array,
    columns: Array,
    indptr: Array,
    indices: Array,
    values: Array,
) -> int:
    """Fill the CSR arrays. Return the first row that is not finite, or -1."""
    end = 0
    for row in range(len(starts) - 1):
        for entry in range(starts[row], starts[row + 1]):
            if not math.isfinite(data[entry]):
                return row
            end = put(columns[numbers[entry]], data[entry], indices, values, end)
        indptr[row + 1] = end
    return -1
