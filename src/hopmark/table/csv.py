"""Tables as CSV."""

import pandas as pd


def to_csv(rows: pd.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    safe = {
        name: rows[name].str.replace(r"^([=+@\t\r-])", r"'\1", regex=True)
        for name in rows.columns
        if pd.api.types.is_string_dtype(rows[name])
    }
    return rows.assign(**safe).to_csv(index=False, lineterminator="\n")
