"""Tell the captions that cameras write from those of people."""

import polars as pl

# No person writes these, and editors copy them to every field for a caption or title.
_BOILERPLATE = (
    r"(?i)^((\S+ ){0,3}digital (still )?camera\b.*|sony dsc|default|untitled|exif_jpeg\w*"
    r"|([a-z]:)?[\\/]?dcim[\\/].*|<(digimax|samsung|kenox|vluu).*|created (with gimp|by imlib)"
    r"|my beautiful picture|hellomoto|samsung( camera pictures| csc| techwin.*)?|pentax image"
    r"|dcf 1\.0|dvc [\d.]+ hdmi|binary comment|charset=\S+|cof|dav|hdr|mde|sdr|rhdr|oznor\w*|_cuva"
    r"|lead technologies inc.*|processed with vsco.*|acd systems digital imaging"
    r"|(img|dsc[nf]?|pict|p)[-_]?\d{4,}(\.\w+)?)$"
)
# Huawei and Honor phones string together codes for the mode of each shot.
_MODE_MAKERS = r"(?i)huawei|honor"
_MODE = "bdr|bhdp|bmd|bsh|bst|btf|btr|btmdn|bty|cof|cuva|dav|edf|edh|fbt|frem|fsh|hdr|hdrb|hdrpl"
_MODE += "|mde|mdn|mon|nfd|nor|oz|ptf|ptr|qrf|rbsh|rbt|rhdr|rpt|sdr"
_AFFIX = "front|soft|vivid|wo|co|mb|ai|_"
_MODES = rf"^({_AFFIX})*({_MODE})(?i:{_MODE}|{_AFFIX})*$"
_OTHER_MODES = r"^(smart|burst|dig|[b-df-hj-np-tv-xz]{3,8}|[a-z]*_\w+|[a-z]{2,}[A-Z]\w*)$"
_SETTINGS = r"^(_\w+|(\w+[=:] ?[-\w.]+[;,] ?){2,}.*|[\W_]+|(?i:scanner|camera|image|picture))$"
_UNRELATED_DAYS = 7


def without_camera_captions(rows: pl.DataFrame) -> pl.DataFrame:
    """Move what a camera wrote from `description` to `camera_caption`, and drop such titles.

    Firmware writes to EXIF alone, whereas an editor also writes XMP or IPTC. So only a caption
    that is also the `bare_description` is judged by its form, or by how often it comes.
    """
    caption, device = pl.col("description"), pl.col("device")
    is_bare = (caption == pl.col("bare_description")) & device.is_not_null()
    whole, part = (pl.format(" {} ", text).str.to_lowercase() for text in (device, caption))
    names_camera = whole.str.contains(part, literal=True)
    is_mode = caption.str.contains(_MODES) | (
        pl.col("make").str.contains(_MODE_MAKERS) & caption.str.contains(_OTHER_MODES)
    )
    by_form = (
        caption.str.contains(_BOILERPLATE)
        | (pl.col("make").str.contains(_MODE_MAKERS) & caption.str.contains(_MODES))
        | (is_bare & (names_camera | is_mode | caption.str.contains(_SETTINGS)))
    )
    repeated = _repeated(rows.with_columns(is_bare=is_bare))
    rows = rows.join(repeated, ["device", "description"], "left", maintain_order="left")
    rows = rows.with_columns(camera_caption=pl.when(by_form | pl.col("repeated")).then(caption))
    title, dropped = pl.col("title"), pl.col("camera_caption")
    return rows.with_columns(
        pl.when(dropped.is_null()).then(caption),
        pl.when(~title.str.contains(_BOILERPLATE) & title.ne_missing(dropped)).then(title),
    ).drop("repeated")


def _repeated(rows: pl.DataFrame) -> pl.DataFrame:
    """The captions that a camera has on three unrelated days, or on two and nearly every shot."""
    gaps = pl.col("taken").dt.date().drop_nulls().sort().diff().dt.total_days()
    occasions = 1 + (gaps >= _UNRELATED_DAYS).sum()
    share = pl.len() / pl.col("shots").first()
    return (
        rows.with_columns(shots=pl.len().over("device"))
        .filter("is_bare")
        .group_by("device", "description")
        .agg(repeated=(occasions >= 3) | ((occasions == 2) & (share >= 0.9)))
    )
