"""Words in a column's name that say what its values may be, as `columns.words` spells them."""

from eventlens.read.columns import key, words


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


# What detection is to find, and so must never read.
LABEL = _set(
    "event events eventid eventname album albums albumid albumname cluster clusterid label labels"
    " class category group groupid grp set photoset gallery collection truth gt gold target split"
    " fold type topic story occasion evenement evento ereignis veranstaltung kategorie categorie"
    " categoria gruppe groupe grupo klasse classe clase"
)
USER = _set(
    "user username userid author owner photographer creator artist uploader poster account handle"
    " nick nickname sender member contributor observer reporter who by uid nsid screenname auteur"
    " autor autore usuario utilisateur benutzer nutzer utente gebruiker fotograf fotografo wer"
    " photographe fotograaf uzytkownik пользователь автор 用户 作者 ユーザー"
)
OTHER_PARTY = _set(
    "reply replied mention mentions mentioned retweet retweeted quoted parent recipient to home"
    " modified updated edited reviewed approved"
)
TEXT = _set(
    "text title caption description desc body message msg content comment note notes remark remarks"
    " what summary headline subject texte titre legende commentaire titel beschreibung kommentar"
    " texto titulo descripcion descricao mensaje testo titolo descrizione tekst opis текст"
    " 内容 本文"
)
PLACE = _set(
    "location loc place position pos geo geom geometry coordinates coordinate coords coord point"
    " gps wkt where ort standort koordinaten lieu coordonnees lugar ubicacion coordenadas luogo"
)
NUMBERING = _set("id ids guid uuid key hash no nr number count size bytes views phone serial code")
NO_TEXT = (
    PLACE
    | NUMBERING
    | _set(
        "city town country state region address venue lang language source client app format status"
        " camera device make model lens licence license copyright rights url file folder path zone"
        " agent stadt land ville pays ciudad pais kamera appareil camara sprache langue idioma"
    )
)
CAPTURE = _set("taken shot capture captured original recorded observed exif aufnahme aufnahmedatum")
TIME = CAPTURE | _set(
    "time date datetime timestamp ts dt when at epoch unix utc created posted day datum zeit"
    " uhrzeit zeitpunkt zeitstempel heure fecha hora data ora tijd tid czas дата время 时间 日時"
)
OTHER_TIME = _set(
    "birth birthday born dob joined registered modified updated edited end expires deleted"
    " crawled scraped fetched retrieved exported imported duration length elapsed exposure"
)
LAT = _set("lat latitude latitud latitudine breite breitengrad breedtegraad широта 纬度 緯度")
LON = _set(
    "lon lng long longitude longitud longitudine lange laenge langengrad laengengrad lengtegraad"
    " долгота 经度 経度"
)
# What may stand beside a word for a user: `user_guid` is one, and `user_lang` is not.
_OF_USER = USER | _set(
    "id str guid uuid key hash name full display screen login did no nr number post photo image"
    " picture tweet item media flickr twitter created posted taken shot uploaded recorded submitted"
    " from the of de du des nom nombre nome"
)


def names_user(name: str) -> bool:
    said = words(name)
    return bool(said & USER and said <= _OF_USER) or key(name) in USER
