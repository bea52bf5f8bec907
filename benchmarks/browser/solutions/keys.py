"""Keyboards, selections and editors"""

from benchmarks.browser.solutions.common import asked, names, refs, seen, submit

# ruff: noqa: F821
SWATCHES = {
    "red": "e60000", "orange": "ff9900", "yellow": "ffff00", "green": "008a00", "blue": "0066cc", "purple": "9933ff",
}  # fmt: skip


def command(line):
    """This terminal reads keys, and not its field."""
    for at, word in enumerate(line.split()):
        if at:
            web_press("Space")
        for key in word:
            web_press(key)
    web_press("Enter")


def terminal():
    [ending] = asked(r"delete a file (?:ending with the extension (\S+)|that)")
    command("ls")
    texts = names("text")
    files = texts[[it.endswith("ls") for it in texts].index(True) + 1].split()
    fitting = [it for it in files if (it.endswith(ending) if ending else "." not in it)]
    command(f"rm {fitting[0]}")


def highlight_text():
    """highlight-text-2"""
    [place] = asked(r"in the (\d)?")
    web_click(refs("text")[int(place or 1)], count=3)
    submit()


def text_editor():
    word, style = asked(r"(?:the text (\S+)|everything) the (?:style|color) (\w+)")
    [editor] = seen("textbox")
    web_press("Control+Home" if word else "Control+A", target=editor["ref"])
    if word:
        start = f" {editor['value']} ".index(f" {word} ")
        if start:
            web_press("ArrowRight", times=start)
        web_press("Shift+ArrowRight", times=len(word))
    if style in SWATCHES:
        web_click(refs("clickable")[0])
        swatches = [it for it in seen("clickable", detail=True) if it["colour"] == SWATCHES[style]]
        web_click(swatches[0]["ref"])
    else:
        web_click({"italics": "italic", "underlined": "underline"}.get(style, style))
    submit()
