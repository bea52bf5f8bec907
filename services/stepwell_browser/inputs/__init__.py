"""The actions that give a page input."""

from stepwell_browser.inputs.choices import dialog, select
from stepwell_browser.inputs.keyboard import press, type_into
from stepwell_browser.inputs.pointer import click, drag, hover
from stepwell_browser.inputs.transfers import download, upload

__all__ = ["click", "dialog", "download", "drag", "hover", "press", "select", "type_into", "upload"]
