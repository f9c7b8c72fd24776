"""Check a run's options, and lay them over the settings that its store has kept."""

import hashlib
import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from eventlens.base.errors import InputError
from eventlens.base.items import Input
from eventlens.base.offsets import parse_offset
from eventlens.base.people import name_key
from eventlens.base.settings import AUTO, DEFAULTS, METHODS, MODELS, OPTIONS, Settings
from eventlens.detection.papers.recipe import PAPERS, make_recipe
from eventlens.read.columns import check_mapping
from eventlens.store.files import OWN_NAME, durable

_LOG = logging.getLogger("eventlens")


def make_settings(options: Mapping[str, Any], earlier: Settings = DEFAULTS) -> Settings:
    """An option that is None was not given. `earlier` are the settings of the store's last run."""
    if unknown := options.keys() - OPTIONS:
        raise TypeError(f"there is no option {min(unknown)!r}")
    given = {name: value for name, value in options.items() if value is not None}
    people, clocks = given.get("people", {}), given.get("clocks", {})
    given |= _choose_method(given, earlier) | {
        "people": _update(earlier.people, people, str.strip),
        "clocks": _update(earlier.clocks, clocks, parse_offset),
        "given": frozenset([*people, *clocks]),
    }
    columns = given.get("columns", {})
    named = {*given, *(f"columns.{field}" for field in columns)}
    given["inherited"] = earlier.kept().inherited - named
    given["columns"] = _choose_columns(columns, earlier.columns)
    if "private_posts" in given and not given["private_posts"]:
        given["private_inputs"] = ()
    given |= {name: None for name in ("date_order", "encoding") if given.get(name) == AUTO}
    if "type_model" in given:
        given["type_model"] = _model_file(given["type_model"])
    if "work" in given:
        given["work"] = str(given["work"])
    settings = replace(earlier.kept(), **given)
    _check_tuning(settings)
    _check_models(settings, options)
    if settings.vision != AUTO:
        from eventlens.read.pictures.extra import choose_descriptor

        choose_descriptor(settings.vision)
    return settings


def with_own_models(settings: Settings, store: Path) -> Settings:
    """Have the store keep a copy of each trained model, as the user's file may go."""
    for name in MODELS:
        source = getattr(settings, name)
        if source and not (source.parent == store / "models" and OWN_NAME.fullmatch(source.name)):
            content = source.read_bytes()
            copy = store / "models" / f"{hashlib.sha256(content).hexdigest()[:32]}.npz"
            if not (copy.exists() and copy.read_bytes() == content):
                with durable(copy) as file:
                    file.write(content)
            own: dict[str, Any] = {name: copy}
            settings = replace(settings, **own)
    return settings


def without_outdated_model(settings: Settings, *, set_aside: bool) -> Settings:
    """A store's model gives way to the shipped one if this version computes other features.

    A store deletes the models that its last run does not name, so a writer must `set_aside` it.
    """
    if not (settings.method == AUTO and (file := settings.model) and _is_outdated(file)):
        return settings
    if set_aside:
        content, file = file.read_bytes(), file.with_name(f"outdated-{file.name}")
        with durable(file) as copy:
            copy.write(content)
    _LOG.warning(
        "This version cannot use the store's trained model, and uses the shipped one. Run "
        "`eventlens train` again and give the result with --model. The old file is kept: %s",
        file,
    )
    return replace(settings, model=None)


def with_private_inputs(settings: Settings, sources: Sequence[Input]) -> Settings:
    """Note the inputs whose private posts are read. The leave holds for these alone."""
    if not settings.private_posts:
        return settings
    paths = {str(source.resolve()) for source in sources if isinstance(source, Path)}
    return replace(settings, private_inputs=tuple(sorted({*settings.private_inputs, *paths})))


def _model_file(given: str | Path) -> Path | None:
    return None if given == AUTO else Path(given).expanduser()


def _choose_method(given: Mapping[str, Any], earlier: Settings) -> dict[str, Any]:
    """A model file brings its method. Another method starts from its own model and tuning."""
    method = given.get("method")
    if file := _model_file(given.get("model", AUTO)):
        from eventlens.base.model_files import method_of

        method = method_of(file, method)
        if method not in METHODS:
            raise InputError(f"{file} is a model of {method!r}, which is no detection method")
    if method and method != earlier.method:
        earlier = Settings(method)
    tuning = {name.strip().lower(): value for name, value in given.get("tuning", {}).items()}
    return {
        "method": earlier.method,
        "model": file if "model" in given else earlier.model,
        "tuning": _update(earlier.tuning, tuning, _number_or_word),
    }


def _choose_columns(given: Mapping[str, str], earlier: Mapping[str, str]) -> dict[str, str]:
    """A column that is given for one field no longer serves another."""
    kept = {
        field: name
        for field, name in earlier.items()
        if field not in given and name not in given.values()
    }
    check_mapping(given)
    return kept | {field: name for field, name in given.items() if name != AUTO}


def _check_tuning(settings: Settings) -> None:
    if settings.method in PAPERS:
        make_recipe(settings.method, settings.tuning)
    elif settings.tuning:
        raise InputError(f"{min(settings.tuning)} is only for the methods {' and '.join(PAPERS)}")


def _check_models(settings: Settings, options: Mapping[str, Any]) -> None:
    """Now, as a stream or an input with no dated item would read them only later."""
    if options.get("type_model") and settings.type_model:
        from eventlens.event_types.classifier import load

        load(settings.type_model)
    if not (options.get("model") and settings.model):
        return
    if settings.method in PAPERS:
        from eventlens.detection.papers.stages import choose_model

        choose_model(make_recipe(settings.method, settings.tuning), settings.model)
    else:
        from eventlens.detection.model import load_model

        load_model(settings.model)


def _is_outdated(file: Path) -> bool:
    """A damaged file is still refused: a backup may have it whole."""
    from eventlens.base.network import OtherFeaturesError
    from eventlens.detection.model import load_model

    try:
        load_model(file)
    except InputError as error:
        if not isinstance(error.__context__, OtherFeaturesError):
            raise
        return True
    return False


def _number_or_word(value: Any) -> Any:
    text = str(value).strip()
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return text


def _update(
    earlier: Mapping[str, Any], given: Mapping[str, Any], parse: Callable[[Any], Any]
) -> dict[str, Any]:
    """The value "auto" takes a name out."""
    replaced = set(map(name_key, given))
    kept = {name: value for name, value in earlier.items() if name_key(name) not in replaced}
    for name, value in given.items():
        if not (name.strip() and str(value).strip()):
            raise InputError(f"{name!r}={value!r}: neither side can be empty")
        if str(value).strip().lower() != AUTO:
            kept[name] = parse(value)
    return kept
