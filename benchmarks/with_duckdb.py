"""The same figures in hand-written SQL. Usage: with_duckdb.py JOB OUTPUT FILE [ARGUMENT]"""

import sys

import duckdb

# As few logarithms as can be, and no checks for negative, missing or infinite values.
ROWS = """
    SELECT *, d * d AS q FROM (
        SELECT *, ln((f + 1) / (a + 1)) AS d, if(f < a, ln((2 * a - f + 1) / (a + 1)), 0) AS m
        FROM (
            SELECT *, actual::DOUBLE AS a, forecast::DOUBLE AS f FROM {source}))
"""
SCORE = """
    SELECT {key} n, q / n AS msle, sqrt(q / n) AS rmsle, exp(sqrt(q / n)) - 1 AS ratio_error,
        d / n AS log_bias, (f - a) / nullif(a, 0) AS volume_bias,
        un / n AS under_share, "on" / n AS over_share,
        uq / q AS under_error_share, 1 - uq / q AS over_error_share,
        sqrt(uq / nullif(un, 0)) AS under_rmsle, sqrt((q - uq) / nullif("on", 0)) AS over_rmsle,
        uq / nullif(mirror, 0) AS under_penalty,
        zn / n AS near_zero_share, zq / q AS near_zero_error_share,
        bn / n AS both_zero_share, fq / q AS zero_forecast_error_share,
        a AS actual_total, f AS forecast_total, uu AS under_units, f - a + uu AS over_units,
        (f - a + 2 * uu) / n AS mae, (f - a + 2 * uu) / nullif(a, 0) AS wape,
        n / usable AS coverage {share}
    FROM (
        SELECT {key} count(d) AS n, count(a) AS usable, sum(q) AS q, sum(d) AS d,
            sum(a) AS a, sum(f) AS f, count_if(f < a) AS un, count_if(f > a) AS "on",
            sum(if(f < a, q, 0)) AS uq, sum(greatest(a - f, 0)) AS uu,
            sum(m * m) AS mirror,
            count_if(a <= 1) AS zn, sum(if(a <= 1, q, 0)) AS zq,
            count_if(a = 0 AND f = 0) AS bn, sum(if(f = 0, q, 0)) AS fq
        FROM ({rows}) GROUP BY ALL)
    {order}
"""
ROLLING = """
    SELECT 'forecast' AS model, item, date AS time, n::BIGINT AS n, complete,
        q / n AS msle, sqrt(q / n) AS rmsle, un / n AS under_share, "on" / n AS over_share,
        uq / nullif(q, 0) AS under_error_share, zn / n AS near_zero_share
    FROM (
        SELECT item, date, sum(n) OVER w AS n, sum(q) OVER w AS q, sum(uq) OVER w AS uq,
            sum(un) OVER w AS un, sum("on") OVER w AS "on", sum(zn) OVER w AS zn,
            {complete} AS complete
        FROM (
            SELECT item, date, count(*)::DOUBLE AS n, sum(q) AS q, sum(if(f < a, q, 0)) AS uq,
                count_if(f < a)::DOUBLE AS un, count_if(f > a)::DOUBLE AS "on",
                count_if(a <= 1)::DOUBLE AS zn
            FROM ({rows}) GROUP BY ALL)
        WINDOW s AS (PARTITION BY item ORDER BY date), w AS (s {frame} PRECEDING))
"""
MONTHS = """
    (SELECT item, date_trunc('month', date) AS month, sum({0}) AS {0} FROM '{1}' GROUP BY ALL)
"""
WINDOWS = {
    "28": {"frame": "ROWS 27", "complete": "row_number() OVER s >= 28"},
    "28d": {"frame": "RANGE INTERVAL 27 DAYS", "complete": "date - first(date) OVER s >= 27"},
}


def score(source, by):
    return SCORE.format(
        key=f"{by}," if by else "",
        rows=ROWS.format(source=source),
        share=", q / sum(q) OVER () AS error_share" if by else "",
        order="ORDER BY error_share DESC" if by else "",
    )


def main(job, output, path, argument=""):
    if job == "score":
        query = score(f"'{path}'", argument)
    elif job == "rolling":
        query = ROLLING.format(rows=ROWS.format(source=f"'{path}'"), **WINDOWS[argument])
    elif job == "months":
        plan, sales = MONTHS.format("forecast", path), MONTHS.format("actual", argument)
        query = score(f"{plan} FULL JOIN {sales} USING (item, month)", "")
    else:
        for file in (path, argument):
            twice = f"SELECT 1 FROM '{file}' GROUP BY item, date HAVING count(*) > 1 LIMIT 1"
            assert not duckdb.sql(twice).fetchall()
        query = score(f"'{path}' FULL JOIN '{argument}' USING (item, date)", "")
    duckdb.sql(f"COPY ({query}) TO '{output}'")


if __name__ == "__main__":
    main(*sys.argv[1:])
