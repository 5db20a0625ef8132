"""Documents in one folder a class, with or without train and test folders above them."""

from dataclasses import replace
from pathlib import PurePosixPath

from heedmap.core.errors import HeedmapError, first_line
from heedmap.core.system.progress import Progress, Update, silent
from heedmap.data.corpus import SPLIT_NAMES, Split
from heedmap.data.reading.archives import Member
from heedmap.data.reading.documents import DOCUMENT_SUFFIXES, MAX_DOCUMENT_BYTES, extract_text
from heedmap.data.reading.limits import check_size
from heedmap.data.reading.table import Table

_PROBLEMS_QUOTED = 5


def suffix_of(member: Member) -> str:
    return PurePosixPath(member.parts[-1]).suffix.lower()


def is_document(member: Member) -> bool:
    return member.read is not None and suffix_of(member) in ("", *DOCUMENT_SUFFIXES)


def read_class_folders(members: list[Member], name: str, encoding: str | None, progress: Progress = silent) -> Table:
    """Documents that lie side by side in one folder have no labels."""
    check_size(sum(member.size for member in members if is_document(member)), name)
    members = _unwrapped(members)
    folders = {member.parts[0] for member in members if len(member.parts) > 1 and is_document(member)}
    is_split = any(split_of(member.parts[0]) for member in members if len(member.parts) > 2)
    for folder in folders if is_split else ():
        if split_of(folder) is None:
            raise HeedmapError(
                f"{folder} lies beside the train or test folder but is neither.", "Move it into one of them."
            )
    labelled = is_split or len(folders) > 1
    table = Table(name, ["id", "text", *["label"] * labelled, *["split"] * is_split], unit="file")
    problems: list[str] = []
    for done, member in enumerate(members):
        progress(Update("Reading documents", done, len(members)))
        if not is_document(member):
            table.left_out[f"{suffix_of(member)} files" if member.read else "links"] += 1
        elif len(member.parts) <= labelled + is_split:
            table.left_out["files outside a class folder"] += 1
        elif (text := _text(member, encoding, problems)) is None:
            table.left_out["files that could not be read"] += 1
        else:
            cells = [member.path, text, member.parts[is_split] if labelled else None, split_of(member.parts[0])]
            table.rows.append(cells[: len(table.header)])
    table.numbers = list(range(1, len(table.rows) + 1))
    more = len(problems) - _PROBLEMS_QUOTED
    table.warnings = problems[:_PROBLEMS_QUOTED] + [f"{more:,} more files have such problems."] * (more > 0)
    if not table.rows:
        cure = "Put each class's documents in a folder named after it."
        raise HeedmapError(" ".join([f"{name} has no class folders with readable documents.", *table.warnings]), cure)
    return table


def split_of(folder: str) -> Split:
    """`train`, and also `20news-bydate-train`."""
    return SPLIT_NAMES.get(folder.casefold().replace("_", "-").rpartition("-")[2])


def _unwrapped(members: list[Member]) -> list[Member]:
    """Without the folders that only wrap the rest. A file beside one stays at the top."""
    while True:
        inner = [member.parts for member in members if len(member.parts) > 1 and is_document(member)]
        if len({parts[0] for parts in inner}) != 1 or max(map(len, inner)) < 3:
            return members
        if split_of(inner[0][0]) and not any(split_of(parts[1]) for parts in inner if len(parts) > 2):
            return members
        members = [replace(member, parts=member.parts[1:] or member.parts) for member in members]


def _text(member: Member, encoding: str | None, problems: list[str]) -> str | None:
    assert member.read is not None
    try:
        check_size(member.size, member.path, MAX_DOCUMENT_BYTES)
        found = extract_text(member.read(), member.path, encoding)
    except HeedmapError as error:
        problems.append(str(error))
    except OSError as error:
        problems.append(f"Could not read {member.path}: {first_line(error)}.")
    else:
        problems += found.notices
        return found.text
    return None
