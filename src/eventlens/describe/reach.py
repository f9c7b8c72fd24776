"""How far an event reached, and whom, after Schinas et al. (ACM MM 2015)."""

import polars as pl

LOCAL_KM, REGIONAL_KM = 100, 500


def reach(spread: pl.Expr) -> pl.Expr:
    """From the mean distance of an event's items to its centre; null with no coordinates."""
    return (
        pl.when(spread < LOCAL_KM)
        .then(pl.lit("local"))
        .when(spread <= REGIONAL_KM)
        .then(pl.lit("regional"))
        .when(spread > REGIONAL_KM)
        .then(pl.lit("global"))
    )


def audience(users: pl.Expr) -> pl.Expr:
    return pl.when(users >= 2).then(pl.lit("social")).otherwise(pl.lit("personal"))
