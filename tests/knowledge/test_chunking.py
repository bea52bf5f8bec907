import random

import pytest

from stepwell_knowledge.chunking import LONGEST_HEADING, SIZE, chunks
from stepwell_knowledge.parsing.blocks import Heading, Paragraph, Parsed, Table


def cut(*blocks, title=""):
    return chunks(Parsed(blocks=list(blocks), title=title), "file")


def test_a_chunk_has_one_page_and_one_section_and_knows_the_headings_above_it():
    found = cut(
        Heading(text="Leave", page=1),
        Heading(text="Holidays", level=2, page=1),
        Paragraph(text="27 days.", page=1),
        Paragraph(text="Five carry over.", page=2),
        Heading(text="Sickness", level=2, page=2),
        Paragraph(text="Call us.", page=2),
        Heading(text="Empty", page=2),
        Heading(text="Pay", page=2),
        Heading(text="", page=3),
        Paragraph(text="A party.", page=3),
        title="Handbook",
    )
    assert [(each.page, each.section, each.text, each.context) for each in found] == [
        (1, "Holidays", "Leave\n\nHolidays\n\n27 days.", "Handbook > Leave > Holidays"),
        (2, "Holidays", "Five carry over.", "Handbook > Leave > Holidays"),
        (2, "Sickness", "Sickness\n\nCall us.", "Handbook > Leave > Sickness"),
        (2, "Empty", "Empty", "Handbook > Empty"),
        (2, "Pay", "Pay", "Handbook > Pay"),
        (3, None, "A party.", "Handbook"),
    ]


def test_a_long_table_is_cut_between_rows_and_each_part_has_its_header():
    rows = [[f"order {n}", f"{n}.50"] for n in range(300)]
    found = cut(Heading(text="Q3"), Table(rows=[["Order", "Sum"], *rows]))
    assert len(found) > 4 and {each.section for each in found} == {"Q3"}
    parts = [each.text.removeprefix("Q3\n\n").splitlines() for each in found]
    assert {part[0] for part in parts} == {"Order | Sum"}
    assert [line for part in parts for line in part[1:]] == [" | ".join(row) for row in rows]


def test_any_few_words_in_a_row_of_a_long_paragraph_are_together_in_some_chunk():
    words = [f"word{n}" + "." * (n % 37 == 0) for n in range(2000)]
    texts = [each.text for each in cut(Paragraph(text=" ".join(words)))]
    assert all(any(" ".join(words[at : at + 10]) in text for text in texts) for at in range(len(words)))


@pytest.mark.parametrize("seed", range(20))
def test_nothing_is_lost_and_no_chunk_is_long(seed):
    chance, due = random.Random(seed), []

    def words():
        due.extend(new := [f"<{len(due) + n}>" for n in range(chance.choice([0, 1, 5, 60, 700]))])
        return chance.choice([" ", "\n", ". ", "\0 "]).join(new)

    kinds = [
        lambda: Heading(text=words(), level=chance.randint(1, 3), page=chance.choice([1, 2])),
        lambda: Paragraph(text=words(), page=chance.choice([1, 2])),
        lambda: Table(rows=[[words(), words()] for _ in range(chance.randint(0, 3))], header_rows=chance.randint(0, 2)),
    ]
    found = cut(*(chance.choice(kinds)() for _ in range(12)))
    whole = "\n".join(each.text for each in found)
    assert [each for each in due if each not in whole] == [] and "\0" not in whole
    assert all(0 < len(each.text) <= 2 * SIZE + LONGEST_HEADING for each in found)
