"""The script that users write today. Usage: with_pandas.py OUTPUT FILE [BY]

It computes RMSLE and three shares: less than logerr reports.
"""

import sys

import numpy as np
import pandas as pd
from sklearn.metrics import root_mean_squared_log_error


def main(output, path, *by):
    columns = [*by, "actual", "forecast"]
    is_csv = path.endswith(".csv")
    rows = pd.read_csv(path, usecols=columns) if is_csv else pd.read_parquet(path, columns=columns)
    actual, forecast = rows["actual"], rows["forecast"]
    rmsle = root_mean_squared_log_error(actual, forecast)
    terms = pd.DataFrame(
        {
            "under_share": forecast < actual,
            "over_share": forecast > actual,
            "near_zero_share": actual <= 1,
        }
    )
    if by:  # vectorised: calling scikit-learn for each group takes several times as long
        terms["msle"] = (np.log1p(forecast) - np.log1p(actual)) ** 2
        table = terms.groupby(rows[by[0]]).mean().reset_index()
        table["rmsle"] = np.sqrt(table["msle"])
    else:
        table = terms.mean().to_frame().T.assign(rmsle=rmsle)
    table.to_csv(output, index=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
