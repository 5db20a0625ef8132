"""Parquet files."""

from heedmap.core.errors import HeedmapError, first_line
from heedmap.data.reading.limits import check_cells, check_rows, check_size
from heedmap.data.reading.table import ReadOptions, Table


def read_parquet(content: bytes, file: str, options: ReadOptions) -> Table:
    import pyarrow
    import pyarrow.parquet

    try:
        source = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(content))
        about = source.metadata
        check_rows(about.num_rows, file)
        check_cells(about.num_rows * about.num_columns, file)
        groups = map(about.row_group, range(about.num_row_groups))
        check_size(sum(group.total_byte_size for group in groups), f"{file}, unpacked,")
        table, size = Table(file, source.schema_arrow.names, unit="row"), 0
        # Measured as it is read too: a value that is stored once can fill every row.
        for batch in source.iter_batches(512):
            check_size(size := size + batch.nbytes, f"{file}, unpacked,")
            table.rows += map(list, zip(*(column.to_pylist() for column in batch.columns), strict=True))
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise HeedmapError(f"Could not read {file} ({first_line(error)}).", "Write it again as Parquet.") from error
    table.numbers = list(range(1, len(table.rows) + 1))
    return table
