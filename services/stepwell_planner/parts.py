"""Whether a task has several parts. A wrong guess costs a sentence, so words decide, and no model."""

import re

_VERBS = (
    "add archive assign book calculate cancel change check close compare compute copy count create delete download "
    "draft e-?mail export fetch file find forward get give invite list log look mail make mark message move note "
    "notify open order pay post print put read record refund remind remove rename reply report return save schedule "
    "search send set share show sort sum summari[sz]e tell total transfer translate update upload write"
)
_PART = re.compile(
    r"(?im)(?:^|[.;:!?,]\s|\b(?:and|then|also|finally|afterwards|please)\s)\s*"
    rf"(?:{'|'.join(_VERBS.split())}|how (?:many|much)|what|who)\b(?! (?:of|and|or|is not)\b|[,.])"
)
_ITEM = re.compile(r"(?m)^\s*(?:[0-9]{1,2}[.)]|[-*•])\s+\S|\([0-9a-c]\)\s")
_THEN = re.compile(r"(?i)[,.;] (?:and )?(?:then|after that|afterwards|finally)\b|\band then\b")


def has_several(task: str) -> bool:
    task = task[:10_000]
    return bool(_THEN.search(task)) or max(len(_PART.findall(task)), len(_ITEM.findall(task)), task.count("?")) > 1
