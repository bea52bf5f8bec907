import random
from html.parser import HTMLParser

import pytest

from stepwell_gateway.console.markup import markdown

PIECES = [
    *("<script>", "<img src=x onerror=a>", "<a href='x'>", "<!--", "&#106;avascript:a", '"', "'", "<", ">", "\\"),
    *("[a](", "![a](", '![" onload="a](', ")", "javascript:a", "JaVa\tscript:a", "data:text/html,a", "//x.example/a"),
    *(
        "https://x.example/a",
        "data:image/svg+xml;base64,AA",
        "data:image/png;base64,AA",
        "../own.png",
        "own.png",
        "/logout",
    ),
    *(
        "[a]: ",
        "[a]",
        "![a]",
        "\n",
        "\n\n",
        "```",
        "```python\n",
        "`",
        "|a|\n|-:|\n|",
        "# ",
        "    ",
        "1. ",
        "> ",
        "**",
        " ",
    ),
]
TAGS = "p br a img span pre code div table thead tbody tr th td h2 h3 h4 h5 h6 ul ol li blockquote strong em s hr"


def own(path, as_image):
    return "/pictures/own.png" if path == "own.png" else None


class Checking(HTMLParser):
    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        assert tag in TAGS.split()
        assert given.keys() <= {
            "href",
            "title",
            "target",
            "rel",
            "download",
            "src",
            "alt",
            "class",
            "tabindex",
            "start",
        }
        assert given.get("href", "https://").lower().startswith(("https://", "http://", "mailto:", "/pictures/own.png"))
        assert given.get("src", "/pictures/own.png").startswith(("/pictures/own.png", "data:image/png;base64,"))


def test_no_mix_of_tricks_yields_a_tag_a_handler_or_an_address_of_its_author_s():
    pick = random.Random(1)
    for _ in range(3000):
        Checking().feed(markdown("".join(pick.choices(PIECES, k=pick.randint(2, 12))), own))


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("|a|\n|-:|\n|1|", '<td class="number">1</td>'),
        ("# Title", "<h2>Title</h2>"),
        ("![A chart](./own.png)", '<img src="/pictures/own.png" alt="A chart">'),
        ("![A chart](https://x.example/a.png)", "A chart (image not loaded)"),
        ("[here](https://x.example)", 'target="_blank" rel="noopener noreferrer nofollow">here</a>'),
        ("[gone](other.csv)", "<p>gone</p>"),
        ("<b>" * 40_000, "&lt;b&gt;</p>"),
    ],
    ids=range(7),
)
def test_what_it_shows(text, shown):
    assert shown in markdown(text, own)


@pytest.mark.parametrize(
    "text",
    [
        ("|a" * 250 + "|\n" + "|-" * 250 + "|\n" + "x\n" * 250 + "\n") * 4,
        "> " + "|a" * 200 + "\r> " + "|-" * 200 + "\r" + "> x\r" * 200,
        "[a]: https://x.example/" + "a" * 5000 + "\n\n" + "[a] " * 2000,
    ],
    ids=["short rows", "quoted", "references"],
)
def test_a_little_text_cannot_stand_for_a_great_deal(text):
    assert len(markdown(text)) < 5 * len(text)
