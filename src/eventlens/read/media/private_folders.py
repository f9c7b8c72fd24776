"""The names, in many languages, of the folders in which services keep what an owner put away."""

from functools import lru_cache

from eventlens.read.media.names import fold


def _causes(**names: str) -> dict[str, str]:
    return {name: cause for cause, words in names.items() for name in words.split(",")}


# Nobody gives an ordinary folder one of these names.
_ANYWHERE = _causes(
    locked="locked folder,gesperrter ordner,dossier verrouillé,carpeta bloqueada,carpeta privada,"
    "cartella protetta,cartella bloccata,vergrendelde map,pasta trancada,pasta bloqueada,"
    "folder zablokowany,zablokowany folder,låst mapp,låst mappe,lukittu kansio,uzamčená složka,"
    "uzamknutý priečinok,zárolt mappa,dosar blocat,kilitli klasör,заблокированная папка,"
    "заблокована папка,κλειδωμένος φάκελος,folder terkunci,ロックされたフォルダ,잠긴 폴더,"
    "잠금 폴더,已锁定的文件夹,已上鎖的資料夾",
    trashed="recently deleted,zuletzt gelöscht,supprimés récemment,supprimées récemment,"
    "eliminado recientemente,eliminados recientemente,eliminati di recente,recent verwijderd,"
    "apagados recentemente,ostatnio usunięte,senast raderade,slettet for nylig,nylig slettet,"
    "äskettäin poistetut,naposledy smazáno,son silinenler,недавно удаленные,недавно удалённые,"
    "最近削除した項目,최근 삭제된 항목,最近删除,最近刪除",
)
_IN_AN_EXPORT = _ANYWHERE | _causes(
    locked="locked,личная папка",
    hidden="hidden,ausgeblendet,masqués,masquées,masqué,oculto,ocultos,ocultas,nascosti,verborgen,"
    "ukryte,gömda,skjult,kätketyt,skryto,gizli,скрытые,非表示,가려진 항목,已隐藏,已隱藏",
    archived="archive,archives,archived,archiv,archivo,archivio,archief,arquivo,arxiu,archiwum,"
    "arkiv,arkisto,archív,archívum,arhivă,arhiva,arşiv,arsip,архив,архів,αρχείο,アーカイブ,"
    "보관함,보관처리,归档,封存",
    trashed="trash,bin,corbeille,papierkorb,papelera,paperera,cestino,prullenbak,lixeira,lixo,"
    "kosz,papperskorg,papperskorgen,papirkurv,roskakori,koš,kôš,kuka,coș de gunoi,çöp kutusu,"
    "sampah,thùng rác,корзина,кошик,κάδος,ゴミ箱,휴지통,回收站,垃圾桶",
)


@lru_cache(maxsize=4096)
def cause_anywhere(folders: str) -> str | None:
    """Why the files below this posix path stay out, be they part of an export or not."""
    return next(filter(None, map(_ANYWHERE.get, fold(folders).split("/"))), None)


def cause_in_export(name: str) -> str | None:
    """Why the files of a folder with this name stay out, if a service made it."""
    return _IN_AN_EXPORT.get(fold(name))
